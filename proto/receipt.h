/* How `run` and `compare` learn what a command's links did. They name a file in RECEIPT_VARIABLE,
 * and the shim appends a receipt to it for each link: a kind and a product, of one letter each; the
 * output's absolute path; and the detail. The last two end with a NUL. */
#pragma once

#include "lib/base/diag.h"

#define RECEIPT_VARIABLE "OFFLOAD_LINKD_RECEIPT"

enum receipt_kind {
    RECEIPT_DISABLED = 's',  /* DISABLE sent the link to the stock tool */
    RECEIPT_DELEGATED = 'd', /* we sent it there ourselves; the detail says why */
    RECEIPT_LINKED = 'l',    /* we linked device code; the detail is an input without bitcode */
    RECEIPT_FAILED = 'x',    /* we tried to */
    RECEIPT_HOST_ONLY = 'h', /* there was none to link */
};

enum receipt_product {
    RECEIPT_FAT_BINARY = 'f',
    RECEIPT_HOST_FILE = 'o',
    RECEIPT_IMAGE = 'i', /* one of those that the driver goes on to put in the output */
};

struct receipt {
    enum receipt_kind kind;
    enum receipt_product product;
    const char *output;
    const char *detail; /* or "" */
};

struct receipts VEC_OF(struct receipt);

/* Does nothing unless receipts are being collected. */
void receipt_leave(struct arena *arena, struct receipt receipt);

bool receipts_are_collected(void);

struct receipt_file {
    int fd;
    const char *outer; /* the variable's value before, or NULL */
};

/* Collects those of the commands that this process starts from now on. These two change the
 * environment, so they are for a process with one thread. */
int receipts_begin(struct receipt_file *ret_file, struct diag *diag);

/* Also passes them on to whoever was collecting before. */
struct receipts receipts_end(struct arena *arena, struct receipt_file *file);
