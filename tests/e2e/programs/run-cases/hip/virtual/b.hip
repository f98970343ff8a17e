// Virtual calls on objects that a kernel of another file made.
#include "shapes.h"

__global__ void make(u32 *);

__global__ void use(u32 *out) {
    out[INDEX] = shapes[191 - INDEX]->twice(ITEM);
}

__global__ void thunk(u32 *out) {
    out[INDEX] = tags[INDEX] ? tags[INDEX]->tag() : 0;
}

__global__ void local(u32 *out) {
    Scaled<5> a;
    Scaled<7> b;
    a.n = ITEM;
    b.n = 3;
    Shape *volatile s = ITEM & 1 ? (Shape *)&a : &b;
    out[INDEX] = s->twice(INDEX) + (*(void **)&a == *(void **)shapes[1]);
}

int main() {
    RUN(make);
    RUN(use);
    RUN(thunk);
    RUN(use);
    RUN(local);
}
