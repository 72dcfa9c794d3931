#include "graft/backends/printer/source_file.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graft/backends/prelude.h"

namespace graft {
namespace {

// A line break or a backslash would end or extend the comment.
std::string Comment(absl::string_view text) {
  if (text.empty()) return "";
  std::string line(text);
  for (char& c : line) {
    if (!absl::ascii_isprint(c) || c == '\\') c = ' ';
  }
  return absl::StrCat("// ", line, "\n");
}

// Prints the function that KernelInfo describes. On the CPU it forwards to a
// second one, because compilers heed __restrict__ only on parameters.
std::string Definition(const PrintedKernel& kernel, const Dialect& dialect,
                       absl::string_view name) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  auto add_buffer = [&](absl::string_view type, absl::string_view buffer) {
    // Past a barrier, other threads may have written through it too.
    const bool is_own = !kernel.has_barrier || absl::StartsWith(type, "const");
    parameters.push_back(
        absl::StrCat(type, is_own ? " __restrict__ " : " ", buffer));
    arguments.push_back(
        absl::StrCat("(", type, ")buffers[", arguments.size(), "]"));
  };
  for (const auto& buffer : kernel.buffers)
    add_buffer(buffer.type, buffer.name);
  if (kernel.can_stop) add_buffer("const volatile u32*", "stop");
  if (!kernel.checks.empty()) add_buffer("u32*", "error");
  for (size_t i = 0; i < kernel.sizes.size(); ++i) {
    parameters.push_back("i64 " + kernel.sizes[i].name);
    arguments.push_back(absl::StrCat("sizes[", i, "]"));
  }
  if (dialect.has_grid) {
    return absl::StrCat("GRAFT_KERNEL(", kernel.threads_per_block, ") ", name,
                        "(", absl::StrJoin(parameters, ", "), ") {\n",
                        kernel.body, "}\n");
  }
  parameters.emplace_back("i64 first_block, i64 end_block");
  arguments.emplace_back("first_block, end_block");
  return absl::StrCat(
      "static void ", name, "_body(", absl::StrJoin(parameters, ", "), ") {\n",
      kernel.body, "}\nextern \"C\" void ", name,
      "(void* const* buffers, const i64* sizes, ", parameters.back(), ") {\n  ",
      name, "_body(", absl::StrJoin(arguments, ", "), ");\n}\n");
}

}  // namespace

int SourceFile::Add(const PrintedKernel& kernel, absl::string_view comment) {
  const auto [entry, is_new] = positions_.try_emplace(
      Definition(kernel, dialect_, ""), static_cast<int>(kernels_.size()));
  if (is_new) {
    const std::string name = absl::StrCat("kernel", entry->second);
    kernels_.push_back(
        {.name = name,
         .threads_per_block = kernel.threads_per_block,
         .source = Comment(comment) + Definition(kernel, dialect_, name),
         .stack_bytes = kernel.stack_bytes});
  }
  return entry->second;
}

std::string SourceOf(absl::Span<const KernelInfo> kernels,
                     const Dialect& dialect) {
  std::string functions;
  for (const KernelInfo& kernel : kernels) {
    absl::StrAppend(&functions, "\n", kernel.source);
  }
  return AddPrelude(dialect.prelude, functions);
}

}  // namespace graft
