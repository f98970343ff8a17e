/* How `compare` learns what a command's links did. It names a file in RECEIPT_VARIABLE, and each
 * run of the shim appends one receipt to it: a kind and a product, of one letter each; the output's
 * absolute path; and why the link was delegated, or nothing. The last two end with a NUL. */
#pragma once

#define RECEIPT_VARIABLE "OFFLOAD_LINKD_RECEIPT"

enum receipt_kind {
    RECEIPT_DISABLED = 's',  /* DISABLE sent the link to the stock wrapper */
    RECEIPT_DELEGATED = 'd', /* we sent it there ourselves */
    RECEIPT_LINKED = 'l',    /* we linked device code */
    RECEIPT_HOST_ONLY = 'h', /* there was none to link */
};

enum receipt_product { RECEIPT_FAT_BINARY = 'f', RECEIPT_HOST_FILE = 'o' };
