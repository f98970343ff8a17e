#pragma once

namespace physics {
constexpr double gravity = 9.81;
enum Phase { SOLID, LIQUID, VAPOUR = 7 };
enum class Wall : char { OPEN = 3, CLOSED };

template <typename T> struct Cell {
    T mass;
    int phase;
    DEVICE T weight() const {
        return mass * gravity;
    }
};

template <typename Function> DEVICE double twice(Function function) {
    static int calls;
    return function() + function() + calls++;
}
} // namespace physics

namespace units {
using physics::Phase;
using physics::Wall;
} // namespace units
