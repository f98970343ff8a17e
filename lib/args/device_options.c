#include "lib/args/device_options.h"

#include "lib/args/passthrough.h"

void codec_codegen_options(struct codec *codec, struct codegen_options *options) {
    codec_text(codec, &options->triple);
    codec_text(codec, &options->arch);
    CODEC_ENUM(codec, options->opt_level, 4);
    CODEC_ENUM(codec, options->codegen_level, 4);
    CODEC_ENUM(codec, options->partitions, MAX_PARTITIONS + 1);
    codec_words(codec, &options->features);
    codec_words(codec, &options->llvm_args);
    codec_words(codec, &options->ptxas_args);
    codec_text(codec, &options->pipeline);
    codec_bool(codec, &options->optimises_twice);
    codec_bool(codec, &options->sees_whole_program);
    codec_bool(codec, &options->emits_bitcode);
    codec_bool(codec, &options->runs_in_linker);
    codec_bool(codec, &options->keeps_temporaries);
    codec_text(codec, &options->record_format);
    codec_text(codec, &options->record_passes);
}

void codec_device_options(struct codec *codec, struct device_options *options) {
    codec_codegen_options(codec, &options->codegen);
    codec_words(codec, &options->linker_args);
    codec_bool(codec, &options->allow_multiple_definition);
    codec_bool(codec, &options->runs_spirv_opt);
    codec_bool(codec, &options->writes_map);
    codec_text(codec, &options->dwo_dir);
    codec_bool(codec, &options->runs_own_lld);
}

uint32_t codegen_options_tools(const struct codegen_options *options) {
    return options->emits_bitcode ? 0 : target_find(options->triple)->compile_tools;
}

uint32_t device_options_link_tools(const struct device_options *options) {
    if (options->codegen.emits_bitcode)
        return 0;
    return target_find(options->codegen.triple)->link_tools |
           (options->runs_spirv_opt ? TOOL_BIT(TOOL_SPIRV_OPT) : 0) |
           (options->runs_own_lld ? TOOL_BIT(TOOL_LLD) : 0);
}

const char *device_options_find_unsafe(const struct device_options *options) {
    const char *word = passthrough_check_llvm(options->codegen.llvm_args);
    if (!word && options->codegen.pipeline)
        word = passthrough_check_passes(options->codegen.pipeline);
    if (!word)
        word = passthrough_check_ptxas(options->codegen.ptxas_args);
    if (!word)
        word = passthrough_check_linker(target_find(options->codegen.triple)->family,
                                        options->linker_args);
    return word;
}
