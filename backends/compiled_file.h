// Programs that are compiled ahead of time, and run where there is no compiler.
// A compiled file holds native code: trust it as you would a shared library.

#ifndef GRAFT_BACKENDS_COMPILED_FILE_H_
#define GRAFT_BACKENDS_COMPILED_FILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/backends/executable.h"

namespace graft {

// What SaveCompiled compiles for.
struct SaveOptions {
  // If `archs` is empty: this machine's CPU level, its GPU (or else sm_90), or
  // with kAuto the CPU and any GPU. Otherwise it only checks their kind.
  Backend target = Backend::kAuto;
  // CPU levels such as "x86-64-v3", GPUs such as "sm_90", and PTX for a GPU and
  // all later ones, such as "compute_80". This machine need not have them.
  std::vector<std::string> archs = {};
};

// Compiles a program and writes it to one file, whole or not at all.
absl::Status SaveCompiled(const Module& module, const std::string& path,
                          const SaveOptions& options = {});
// Loads the file's best code for this machine. If it has none from this version
// of Graft, or if `options` has a pipeline, its graph is compiled instead.
absl::StatusOr<Executable> LoadCompiled(const std::string& path,
                                        const CompileOptions& options = {});

// A compiled file in memory, for those who store it in their own way.
struct CompiledFile {
  // The machine code for one architecture.
  struct Code {
    std::string arch;
    std::string made_by;  // A hash of that Graft's source.
    std::string plan;
  };

  // `name` is for messages.
  static absl::StatusOr<CompiledFile> Parse(absl::string_view bytes,
                                            absl::string_view name = "");

  Module graph;
  std::vector<Code> code = {};
};

// The bytes that SaveCompiled writes.
absl::StatusOr<std::string> CompileToBytes(const Module& module,
                                           const SaveOptions& options = {});
// As LoadCompiled.
absl::StatusOr<Executable> Compile(CompiledFile file,
                                   const CompileOptions& options = {});

}  // namespace graft

#endif  // GRAFT_BACKENDS_COMPILED_FILE_H_
