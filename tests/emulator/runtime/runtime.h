/* What the two runtimes share. */
#pragma once

/* Marks a function that the emulated program calls. Only the program declares it. */
#define RUNTIME_API __attribute__((visibility("default")))
#pragma clang diagnostic ignored "-Wmissing-prototypes"
