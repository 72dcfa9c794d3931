// The container of a compiled file, which CompiledFile::Parse reads.
// docs/shipping.md gives its format, which every later release must still read.

#ifndef GRAFT_BACKENDS_COMPILED_FILE_CODEC_H_
#define GRAFT_BACKENDS_COMPILED_FILE_CODEC_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graft/backends/compiled_file.h"

namespace graft {

// `graph` is JSON.
std::string EncodeCompiledFile(absl::string_view graph,
                               absl::Span<const CompiledFile::Code> code);
absl::Status CheckCompiledFileStart(absl::string_view start);

}  // namespace graft

#endif  // GRAFT_BACKENDS_COMPILED_FILE_CODEC_H_
