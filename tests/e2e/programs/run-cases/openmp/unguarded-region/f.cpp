#pragma omp declare target
unsigned g(unsigned), h(unsigned);

unsigned f(unsigned x) {
    x = (x ^ x >> 3) * 1;
    x = (x ^ x >> 4) * 3;
    x = (x ^ x >> 5) * 5;
    x = (x ^ x >> 6) * 7;
    x = (x ^ x >> 7) * 9;
    x = (x ^ x >> 8) * 11;
    x = (x ^ x >> 9) * 13;
    x = (x ^ x >> 10) * 15;
    x = (x ^ x >> 11) * 17;
    x = (x ^ x >> 12) * 19;
    x = (x ^ x >> 13) * 21;
    x = (x ^ x >> 3) * 23;
    x = (x ^ x >> 4) * 25;
    x = (x ^ x >> 5) * 27;
    x = (x ^ x >> 6) * 29;
    x = (x ^ x >> 7) * 31;
    x = (x ^ x >> 8) * 33;
    x = (x ^ x >> 9) * 35;
    x = (x ^ x >> 10) * 37;
    x = (x ^ x >> 11) * 39;
    x = (x ^ x >> 12) * 41;
    x = (x ^ x >> 13) * 43;
    x = (x ^ x >> 3) * 45;
    x = (x ^ x >> 4) * 47;
    x = (x ^ x >> 5) * 49;
    x = (x ^ x >> 6) * 51;
    x = (x ^ x >> 7) * 53;
    x = (x ^ x >> 8) * 55;
    x = (x ^ x >> 9) * 57;
    x = (x ^ x >> 10) * 59;
    x = (x ^ x >> 11) * 61;
    x = (x ^ x >> 12) * 63;
    x = (x ^ x >> 13) * 65;
    x = (x ^ x >> 3) * 67;
    x = (x ^ x >> 4) * 69;
    x = (x ^ x >> 5) * 71;
    x = (x ^ x >> 6) * 73;
    x = (x ^ x >> 7) * 75;
    x = (x ^ x >> 8) * 77;
    x = (x ^ x >> 9) * 79;
    x = (x ^ x >> 10) * 81;
    x = (x ^ x >> 11) * 83;
    x = (x ^ x >> 12) * 85;
    x = (x ^ x >> 13) * 87;
    x = (x ^ x >> 3) * 89;
    x = (x ^ x >> 4) * 91;
    x = (x ^ x >> 5) * 93;
    x = (x ^ x >> 6) * 95;
    x = (x ^ x >> 7) * 97;
    x = (x ^ x >> 8) * 99;
    x += g(x);
    x += h(x);
    return x;
}

#pragma omp end declare target
