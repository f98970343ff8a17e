// Puts placeholders in the debug information of a unit's slices: see lib/debug/mask.h.
#include "daemon/worker/llvm/debug.hpp"
#include "daemon/worker/llvm/report.hpp"

#include <llvm/ADT/StringExtras.h>

#include <map>

using namespace llvm;

namespace {

// LLVM has no way to change a line but to build its node again, by a function whose parameters
// differ in every version. So we write its private field, having checked that it holds the line.
// Nodes are then no longer where their hashes say, so no node may be made afterwards.
template <typename Node> auto lineField(Node &node, int) -> decltype(&node.Line) {
    return &node.Line;
}

template <typename Node> unsigned *lineField(Node &node, long) {
    return &node.SubclassData32;
}

// Newer LLVMs number the instructions that make one step in a debugger, counting through the file.
// Only whether two in one function have the same number matters.
using Steps =
    DenseMap<const DISubprogram *, DenseMap<std::pair<const DILocation *, uint64_t>, unsigned>>;

template <typename Location>
auto renumberStep(Location &location, Steps &steps, int) -> decltype(void(location.AtomGroup)) {
    if (!location.getAtomGroup())
        return;
    auto &numbers = steps[location.getInlinedAtScope()->getSubprogram()];
    location.AtomGroup =
        numbers.try_emplace({location.getInlinedAt(), location.getAtomGroup()}, numbers.size() + 1)
            .first->second;
}

template <typename Location> void renumberStep(Location &, Steps &, long) {}

struct Line {
    unsigned *field;
    unsigned file; // by order of first use
};

class Masker {
  public:
    explicit Masker(const bridge_mask &request) : mask(request) {}
    const char *apply(ArrayRef<LLVMModuleRef> modules);

  private:
    bool visit(MDNode &node);
    void noteLine(unsigned *field, unsigned line, DIFile *file);
    template <typename Node> bool noteLineOf(MDNode &node);
    StringRef placeholder(StringRef original);
    StringRef samePlaceholder(StringRef original);
    DIFile *masked(DIFile &file);
    void maskLines();

    const bridge_mask &mask;
    const char *unknown = nullptr;
    SmallVector<MDNode *> nodes;
    SmallVector<Line> lines;
    DenseMap<DIFile *, unsigned> fileNumbers;
    DenseMap<DIFile *, DIFile *> files;
    StringMap<StringRef> strings;
};

void Masker::noteLine(unsigned *field, unsigned line, DIFile *file) {
    if (*field != line)
        unknown = "this LLVM's lines";
    else if (line)
        lines.push_back({field, fileNumbers.try_emplace(file, fileNumbers.size()).first->second});
}

template <typename Node> bool Masker::noteLineOf(MDNode &node) {
    auto *typed = dyn_cast<Node>(&node);
    if (typed)
        noteLine(lineField(*typed, 0), typed->getLine(), typed->getFile());
    return typed;
}

bool Masker::visit(MDNode &node) {
    if (auto *function = dyn_cast<DISubprogram>(&node))
        noteLine(&function->ScopeLine, function->getScopeLine(), function->getFile());
    // LLVM knows some basic types by their names, which never vary.
    if (isa<MDTuple, DIFile, DIBasicType, DIExpression, DIAssignID, DIGlobalVariableExpression>(
            node))
        return true;
    bool isKnown = noteLineOf<DILocation>(node) || noteLineOf<DIType>(node) ||
                   noteLineOf<DISubprogram>(node) || noteLineOf<DILexicalBlock>(node) ||
                   noteLineOf<DIVariable>(node) || noteLineOf<DILabel>(node) ||
                   noteLineOf<DIImportedEntity>(node) ||
                   isa<DICompileUnit, DILexicalBlockFile, DINamespace, DIEnumerator, DISubrange,
                       DIGenericSubrange, DITemplateParameter>(node);
    if (auto *module = dyn_cast<DIModule>(&node))
        noteLine(lineField(*module, 0), module->getLineNo(), module->getFile());
    else if (!isKnown)
        unknown =
            isa<DIMacroNode>(node) ? "macros" : "a kind of debug information that we do not know";
    nodes.push_back(&node);
    return true;
}

StringRef Masker::placeholder(StringRef original) {
    // LLVM takes the first character off a name that starts with \1.
    if (original.contains('\0') || original.starts_with("\1"))
        unknown = "a name with a control character";
    return mask.add_string(mask.context, original.data(), original.size());
}

StringRef Masker::samePlaceholder(StringRef original) {
    auto [entry, isNew] = strings.try_emplace(original);
    if (isNew)
        entry->second = placeholder(original);
    return entry->second;
}

// Which files share a folder depends on where the checkout is, so each has its own placeholder. But
// LLVM must see when a relative folder is the compile unit's, or it would be applied twice.
DIFile *Masker::masked(DIFile &file) {
    DIFile *&result = files[&file];
    if (result)
        return result;
    StringRef name = placeholder(file.getFilename()), real = file.getDirectory();
    StringRef folder =
        real.empty() || real.starts_with("/") ? placeholder(real) : samePlaceholder(real);
    auto checksum = file.getChecksum();
    std::string digits;
    if (checksum) {
        unsigned number = 0;
        placeholder(checksum->Value).drop_until(isDigit).consumeInteger(10, number);
        digits = utohexstr(number, true);
        digits.insert(0, std::max(checksum->Value.size(), digits.size()) - digits.size(), '0');
        checksum->Value = digits;
    }
    auto text = file.getSource();
    if (text)
        text = placeholder(*text);
    return result = DIFile::get(file.getContext(), name, folder, checksum, text);
}

// Ranking within each file means that a shift in one leaves the others' ranks alone.
void Masker::maskLines() {
    std::map<std::pair<unsigned, unsigned>, unsigned> ranks;
    for (Line line : lines)
        ranks[{line.file, *line.field}];
    SmallVector<uint32_t> real;
    for (auto &[place, rank] : ranks) {
        rank = static_cast<unsigned>(real.size());
        real.push_back(place.second);
    }
    unsigned first = mask.add_lines(mask.context, real.data(), real.size());
    for (Line line : lines)
        *line.field = first + ranks[{line.file, *line.field}];
}

const char *Masker::apply(ArrayRef<LLVMModuleRef> modules) {
    MetadataWalk walk([this](MDNode &node) { return visit(node); });
    for (LLVMModuleRef module : modules)
        walk.from(*unwrap(module));
    for (MDNode *node : nodes) {
        for (unsigned i = 0; !unknown && i < node->getNumOperands(); i++) {
            Metadata *operand = node->getOperand(i);
            if (auto *file = dyn_cast_or_null<DIFile>(operand))
                node->replaceOperandWith(i, masked(*file));
            else if (auto *text = dyn_cast_or_null<MDString>(operand); text && text->getLength())
                node->replaceOperandWith(
                    i, MDString::get(node->getContext(), samePlaceholder(text->getString())));
        }
    }
    if (unknown)
        return unknown;
    maskLines();
    Steps steps;
    for (MDNode *node : nodes)
        if (auto *location = dyn_cast<DILocation>(node))
            renumberStep(*location, steps, 0);
    return nullptr;
}

} // namespace

const char *bridge_mask_modules(const LLVMModuleRef *modules, size_t count,
                                const bridge_mask *request, const bridge_sink *sink) {
    if (const char *unknown = Masker(*request).apply(ArrayRef(modules, count)))
        return unknown;
    for (LLVMModuleRef module : ArrayRef(modules, count))
        outputBitcode(*unwrap(module), sink);
    return nullptr;
}
