#include "frames.h"

BEGIN_DEVICE

DEVICE unsigned deep(unsigned x) {
    constexpr unsigned size = 512;
    volatile unsigned frame[size];
    frame[x % size] = x * 5;
    frame[(x + size / 2) % size] = 1;
    return frame[x % size] + frame[(x + size / 2) % size];
}

DEVICE unsigned Model::evaluate(unsigned x) const {
    return x;
}

DEVICE unsigned DeepModel::evaluate(unsigned x) const {
    return deep(x) + 2;
}

DEVICE unsigned DoubledModel::evaluate(unsigned x) const {
    return 2 * inner->evaluate(x);
}

DEVICE unsigned run_model(const Model &model, unsigned x) {
    return model.evaluate(x) + 1;
}

DEVICE unsigned apply(Operation operation, unsigned x) {
    return operation(x) + 1;
}

static DEVICE Operation stored;

DEVICE void store(Operation operation) {
    stored = operation;
}

DEVICE unsigned call_stored(unsigned x) {
    return stored(x) + 3;
}

END_DEVICE
