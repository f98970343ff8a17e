/* Puts real names back into an object that was compiled with placeholders. */
#pragma once

#include "lib/base/text.h"
#include "lib/images/elf_edit.h"

/* Renames symbols and sections. Returns false if a placeholder is anywhere else, where it would
 * stay, or if the object is damaged. AMDGPU's metadata note is left to amdgpu_metadata.h. */
bool rename_restore(struct elf_edit *edit, struct words originals);
