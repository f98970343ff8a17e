#pragma omp begin declare target
struct Shape {
    virtual int area() const = 0;
};
inline void *operator new(unsigned long, Shape *p) {
    return p;
}
#pragma omp end declare target
void make(void *, int);
int areas_computed();
