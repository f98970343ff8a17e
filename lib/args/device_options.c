#include "lib/args/device_options.h"

#include "lib/args/passthrough.h"

void codegen_options_code(struct codec *codec, struct codegen_options *options) {
    codec_text(codec, &options->triple);
    codec_text(codec, &options->arch);
    CODEC_ENUM(codec, options->opt_level, 4);
    CODEC_ENUM(codec, options->codegen_level, 4);
    CODEC_ENUM(codec, options->partitions, MAX_PARTITIONS + 1);
    codec_words(codec, &options->features);
    codec_words(codec, &options->llvm_args);
    codec_words(codec, &options->ptxas_args);
}

void device_options_code(struct codec *codec, struct device_options *options) {
    codegen_options_code(codec, &options->codegen);
    codec_words(codec, &options->linker_args);
    codec_bool(codec, &options->allow_multiple_definition);
}

const char *device_options_find_unsafe(const struct device_options *options) {
    const char *word = passthrough_check_llvm(options->codegen.llvm_args);
    if (!word)
        word = passthrough_check_ptxas(options->codegen.ptxas_args);
    if (!word)
        word = passthrough_check_linker(target_find(options->codegen.triple)->family,
                                        options->linker_args);
    return word;
}
