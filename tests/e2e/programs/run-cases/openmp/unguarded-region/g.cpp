#pragma omp declare target
unsigned g(unsigned), h(unsigned);

unsigned g(unsigned x) {
    x = (x ^ x >> 3) * 3;
    x = (x ^ x >> 4) * 5;
    x = (x ^ x >> 5) * 7;
    x = (x ^ x >> 6) * 9;
    x = (x ^ x >> 7) * 11;
    x = (x ^ x >> 8) * 13;
    x = (x ^ x >> 9) * 15;
    x = (x ^ x >> 10) * 17;
    x = (x ^ x >> 11) * 19;
    x = (x ^ x >> 12) * 21;
    x = (x ^ x >> 13) * 23;
    x = (x ^ x >> 3) * 25;
    x = (x ^ x >> 4) * 27;
    x = (x ^ x >> 5) * 29;
    x = (x ^ x >> 6) * 31;
    x = (x ^ x >> 7) * 33;
    x = (x ^ x >> 8) * 35;
    x = (x ^ x >> 9) * 37;
    x = (x ^ x >> 10) * 39;
    x = (x ^ x >> 11) * 41;
    x = (x ^ x >> 12) * 43;
    x = (x ^ x >> 13) * 45;
    x = (x ^ x >> 3) * 47;
    x = (x ^ x >> 4) * 49;
    x = (x ^ x >> 5) * 51;
    x = (x ^ x >> 6) * 53;
    x = (x ^ x >> 7) * 55;
    x = (x ^ x >> 8) * 57;
    x = (x ^ x >> 9) * 59;
    x = (x ^ x >> 10) * 61;
    x = (x ^ x >> 11) * 63;
    x = (x ^ x >> 12) * 65;
    x = (x ^ x >> 13) * 67;
    x = (x ^ x >> 3) * 69;
    x = (x ^ x >> 4) * 71;
    x = (x ^ x >> 5) * 73;
    x = (x ^ x >> 6) * 75;
    x = (x ^ x >> 7) * 77;
    x = (x ^ x >> 8) * 79;
    x = (x ^ x >> 9) * 81;
    return x;
}

#pragma omp end declare target
