/* The two ways in which the emulator ends a program. Every error is one of them, so no function
 * returns an error to its caller. */
#pragma once

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

/* Where the emulator is, for the messages. Each is NULL when it does not apply. */
struct whereabouts {
    const char *kernel;
    const struct location *location;
};

struct location {
    const char *function;
    unsigned long offset;
    const char *instruction;
};

extern struct whereabouts whereabouts;

/* The program did what a GPU or its runtime would not allow. Exits with 3. */
_Noreturn void gpu_fault(const char *format, ...) PRINTF_LIKE;

/* The program needs what the emulator lacks, which is no verdict on it. Exits with 125. */
_Noreturn void cannot_emulate(const char *format, ...) PRINTF_LIKE;
