// What the two files of a program with large stack frames share.
#pragma once

#include "pointers.h"

BEGIN_DEVICE

struct Model {
    DEVICE virtual unsigned evaluate(unsigned x) const;
};

struct DeepModel : Model {
    DEVICE unsigned evaluate(unsigned x) const override;
};

struct DoubledModel : Model {
    const Model *inner;
    DEVICE explicit DoubledModel(const Model *inner) : inner(inner) {}
    DEVICE unsigned evaluate(unsigned x) const override;
};

DEVICE unsigned run_model(const Model &model, unsigned x);
// Returns x * 5 + 1, by way of a frame of 2 KiB.
DEVICE unsigned deep(unsigned x);
DEVICE unsigned apply(Operation operation, unsigned x);
DEVICE void store(Operation operation);
DEVICE unsigned call_stored(unsigned x);

END_DEVICE
