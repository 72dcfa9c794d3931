#include "tools/command/overwrites.h"

#include <filesystem>

#include "graft/ir/status.h"
#include "tools/command/io.h"

namespace graft::command {
namespace {

namespace fs = std::filesystem;

// A device or a pipe is written in place, and loses nothing.
bool Replaces(const std::string& output, const std::string& source) {
  std::error_code ignored;
  return !IsStandardOutput(output) && fs::is_regular_file(output, ignored) &&
         fs::equivalent(output, source == "-" ? "/dev/stdin" : source, ignored);
}

// Which '=' ends the name depends on the program, so each one counts.
bool ReplacesInput(const std::string& output, const std::string& argument) {
  for (size_t start = 0; !Replaces(output, argument.substr(start)); ++start) {
    start = argument.find('=', start);
    if (start == std::string::npos) return false;
  }
  return true;
}

// Neither need exist yet.
bool Collide(const std::string& a, const std::string& b) {
  if (IsStandardOutput(a) || IsStandardOutput(b)) return false;
  std::error_code error;
  if (fs::exists(a, error)) return Replaces(a, b);
  const auto resolve = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return resolve(a) == resolve(b) && !error;
}

absl::Status Refusal(const std::string& path, const char* option,
                     const char* victim) {
  return Invalid(path, ": ", option, " would replace ", victim,
                 "; name another file");
}

absl::Status CheckOutput(const std::string& path, const char* option,
                         const NamedFiles& files) {
  if (Replaces(path, files.program)) {
    return Refusal(path, option, "the program");
  }
  for (const std::string& input : files.inputs) {
    if (ReplacesInput(path, input)) return Refusal(path, option, "an input");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckOverwrites(const NamedFiles& files) {
  GRAFT_RETURN_IF_ERROR(CheckOutput(files.output, "--output", files));
  GRAFT_RETURN_IF_ERROR(CheckOutput(files.save_rng, "--save-rng", files));
  if (Replaces(files.output, files.load_rng)) {
    return Refusal(files.output, "--output", "the file of --load-rng");
  }
  if (Collide(files.save_rng, files.output)) {
    return Refusal(files.save_rng, "--save-rng", "the results");
  }
  return absl::OkStatus();
}

}  // namespace graft::command
