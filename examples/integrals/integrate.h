// Midpoint-rule integration on the offload device. Every integrand becomes a kernel of its own.
#pragma once

constexpr double pi = 3.14159265358979;
constexpr double ln2 = 0.69314718055995;

// Integrates f(x) over [0, 1].
template <typename F> double over_line(F f) {
    constexpr int steps = 1000;
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < steps; i++)
        sum += f((i + 0.5) / steps);
    return sum / steps;
}

// Integrates f(x, y) over the unit square.
template <typename F> double over_square(F f) {
    constexpr int steps = 200;
    double sum = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : sum)
    for (int i = 0; i < steps; i++)
        for (int j = 0; j < steps; j++)
            sum += f((i + 0.5) / steps, (j + 0.5) / steps);
    return sum / steps / steps;
}

// Integrates f(x, y, z) over the unit cube.
template <typename F> double over_cube(F f) {
    constexpr int steps = 40;
    double sum = 0;
#pragma omp target teams distribute parallel for collapse(3) reduction(+ : sum)
    for (int i = 0; i < steps; i++)
        for (int j = 0; j < steps; j++)
            for (int k = 0; k < steps; k++)
                sum += f((i + 0.5) / steps, (j + 0.5) / steps, (k + 0.5) / steps);
    return sum / steps / steps / steps;
}

// Compares an integral with its exact value.
void check(double exact, double computed);

void check_lines();
void check_squares();
void check_cubes();
