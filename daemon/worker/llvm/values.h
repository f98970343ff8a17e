/* Small questions about LLVM's values, which its C API takes several calls to answer. */
#pragma once

#include "lib/base/map.h"

#include <llvm-c/Types.h>

/* The named metadata in which clang lists the formats of a buffered printf. */
#define PRINTF_FORMATS "llvm.printf.fmts"

#define FUNCTION_INDEX ((unsigned)LLVMAttributeFunctionIndex)

const char *value_name(LLVMValueRef value);

/* Looks through casts. */
LLVMValueRef value_strip_casts(LLVMValueRef value);

/* A key for a map. It borrows the variable that holds the value. */
struct bytes value_identity(const LLVMValueRef *value);

/* True if its first operand is a pointer into the same object. */
bool value_derives_address(LLVMValueRef value);

/* Values to visit. Each is added only once. */
struct value_queue {
    VEC_FIELDS(LLVMValueRef);
    struct map seen;
};

void value_queue_add(struct value_queue *queue, LLVMValueRef value);
void value_queue_add_operands(struct value_queue *queue, LLVMValueRef user, int first, int end);

unsigned parameter_position(LLVMValueRef parameter);

LLVMValueRef instruction_function(LLVMValueRef instruction);

/* Returns the call that the use is the callee of, or NULL. */
LLVMValueRef use_as_callee(LLVMUseRef use);

bool function_has_attribute(LLVMValueRef function, const char *name);
unsigned attribute_kind(const char *name);
bool function_is_amdgpu_kernel(LLVMValueRef function);

/* True for the entry points that OpenMPOpt knows by name. */
bool function_is_of_openmp_runtime(LLVMValueRef function);

/* True if anything but a call refers to it. */
bool function_is_address_taken(LLVMValueRef function);

/* For a marker, which nothing but calls refers to. It may be NULL. */
void function_erase_with_calls(LLVMValueRef function);

bool global_is_local(LLVMValueRef global);

/* True for AMDGPU's shared memory, which is dynamic if its size is 0. */
bool variable_is_lds(LLVMValueRef variable);

/* True if code stores a value in it that is not a constant, as with a counter. */
bool variable_is_varied(LLVMValueRef address);

/* It is 0 for an incomplete type. */
uint64_t variable_size(LLVMValueRef variable);
