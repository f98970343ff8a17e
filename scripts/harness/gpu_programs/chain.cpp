#include "chain.h"

BEGIN_DEVICE

NOINLINE DEVICE unsigned middle(unsigned x) {
    return scramble<2>(with_frame(x, [](unsigned y) { return inner(y); }));
}

NOINLINE DEVICE unsigned pong(unsigned x, unsigned depth) {
    return scramble<5>(depth ? ping(x, depth - 1) : x);
}

NOINLINE DEVICE Record rotate(Record record) {
    return {scramble<6>(record.fifth), record.first, record.second, record.third, record.fourth};
}

static NOINLINE DEVICE unsigned rotated(unsigned x) {
    return rotate({0, 0, 0, 0, x}).first + 1;
}

static NOINLINE DEVICE unsigned bounced(unsigned x) {
    return ping(x, 0) + 2;
}

DEVICE unsigned (*relays[2])(unsigned) = {rotated, bounced};

NOINLINE DEVICE unsigned relay(unsigned x) {
    return scramble<7>(relays[x & 1](x));
}

END_DEVICE
