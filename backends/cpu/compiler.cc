#include "graft/backends/cpu/compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "graft/backends/compiler_log.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/file_descriptor.h"
#include "graft/backends/kernel_cache.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// The source is vectorised already, and must round as it is written.
constexpr absl::string_view kFlags =
    "-std=c++17 -O2 -ffp-contract=off -fno-math-errno -fno-trapping-math "
    "-fwrapv -fno-strict-aliasing -fno-tree-vectorize -fno-exceptions "
    "-fno-stack-protector -w -shared -fPIC -nostdlib -pipe";

// Linking takes milliseconds, so a source gets only what it mentions.
constexpr struct {
  absl::string_view mention;
  const char* flag;
  const char* hint;
} kLibraries[] = {
    {"Sleef_", "-lsleef", " (this program needs SLEEF, from libsleef-dev)"},
    {"__builtin_fmod", "-lm", ""},
    {"__builtin_pow", "-lm", ""},
};

std::string ArchFlags(absl::string_view arch) {
#if defined(__aarch64__)
  if (arch == kThisCpu) return "-mcpu=native -mno-outline-atomics";
#endif
  return absl::StrCat(
      "-march=", arch,
      absl::StartsWith(arch, "arm") ? " -mno-outline-atomics" : "");
}

struct Program {
  std::string path;
  // Changes when the program is replaced, and needs no process to find out.
  std::string identity;
};

absl::StatusOr<Program> FindCompiler() {
  const char* chosen = secure_getenv("GRAFT_CXX");
  const std::string name = chosen != nullptr && *chosen != 0 ? chosen : "c++";
  const char* search_path = secure_getenv("PATH");
  std::vector<std::string> folders = {""};
  if (!absl::StrContains(name, '/')) {
    folders = absl::StrSplit(search_path != nullptr ? search_path : "/usr/bin",
                             ':', absl::SkipEmpty());
  }
  for (const std::string& folder : folders) {
    const std::string path = std::filesystem::path(folder) / name;
    struct stat info = {};
    if (stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
        access(path.c_str(), X_OK) == 0) {
      return Program{path,
                     absl::StrCat(path, " ", info.st_size, " ", info.st_mtime)};
    }
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "the CPU backend needs a C++ compiler, and '", name,
      "' was not found; install g++ or clang++, set GRAFT_CXX to the path of "
      "one, or use --backend reference"));
}

// What "native" stands for, since machines may share a cache.
std::string DescribeProcessor() {
  std::ifstream info("/proc/cpuinfo");
  std::string description;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    for (const char* key :
         {"vendor_id", "cpu family", "model", "flags", "Features", "CPU "}) {
      if (line.starts_with(key)) absl::StrAppend(&description, line, "\n");
    }
  }
  return description;
}

// Runs a program with no shell. If it fails, the error holds what it printed.
absl::Status RunProgram(std::vector<std::string> arguments,
                        absl::string_view input) {
  const FileDescriptor in(memfd_create("graft-source", MFD_CLOEXEC));
  const FileDescriptor log(memfd_create("graft-log", MFD_CLOEXEC));
  if (!in || !log || !in.WriteAll(input)) {
    return absl::ErrnoToStatus(errno, "can't pass the source");
  }
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.number(), STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::ErrnoToStatus(error, "can't start it");

  // A host that ignores SIGCHLD leaves this 0, and the output file decides.
  int outcome = 0;
  while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) {
  }
  if (outcome == 0) return absl::OkStatus();
  return Internal(WIFEXITED(outcome)
                      ? absl::StrCat("exit status ", WEXITSTATUS(outcome))
                      : absl::StrCat("signal ", WTERMSIG(outcome)),
                  QuoteLog(log.ReadAll().value_or("")));
}

absl::StatusOr<std::string> BuildSharedObject(const std::string& compiler,
                                              absl::string_view flags,
                                              const std::string& source) {
  std::error_code error;
  const std::filesystem::path temp =
      std::filesystem::temp_directory_path(error);
  std::string folder = (error ? "/tmp" : temp) / "graft-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return absl::ErrnoToStatus(
        errno, "can't make a folder for the C++ compiler's output; set TMPDIR");
  }
  const absl::Cleanup remove = [&] {
    std::filesystem::remove_all(folder, error);
  };
  const std::string output = folder + "/kernels.so";
  std::vector<std::string> arguments =
      absl::StrSplit(flags, ' ', absl::SkipEmpty());
  arguments.insert(arguments.begin(), compiler);
  arguments.insert(arguments.end(), {"-x", "c++", "-", "-o", output});
  std::string context = absl::StrCat("the C++ compiler ", compiler, " failed");
  for (const auto& library : kLibraries) {
    if (!absl::StrContains(source, library.mention)) continue;
    arguments.emplace_back(library.flag);
    context += library.hint;
  }
  GRAFT_RETURN_IF_ERROR(
      WithContext(RunProgram(std::move(arguments), source), context));
  std::optional<std::string> binary =
      FileDescriptor(open(output.c_str(), O_RDONLY | O_CLOEXEC)).ReadAll();
  if (!binary) return Internal(context, ": it wrote no output");
  return *std::move(binary);
}

}  // namespace

absl::StatusOr<CpuCompiler> CpuCompiler::Find(absl::string_view arch,
                                              absl::string_view extra_flags) {
  static const auto* const processor = new std::string(DescribeProcessor());
  GRAFT_ASSIGN_OR_RETURN(const Program program, FindCompiler());
  CpuCompiler compiler;
  compiler.path_ = program.path;
  compiler.flags_ =
      absl::StrCat(ArchFlags(arch), " ", kFlags, " ", extra_flags);
  compiler.identity_ = absl::StrCat(program.identity, "\n", compiler.flags_,
                                    "\n", arch == kThisCpu ? *processor : "");
  return compiler;
}

absl::StatusOr<std::string> CpuCompiler::Compile(
    const std::string& source) const {
  return CachedCompile({source, identity_}, [&] {
    return BuildSharedObject(path_, flags_, source);
  });
}

absl::StatusOr<SharedLibrary> CompileForCpu(const std::string& source,
                                            absl::string_view extra_flags) {
  GRAFT_ASSIGN_OR_RETURN(const CpuCompiler compiler,
                         CpuCompiler::Find(kThisCpu, extra_flags));
  GRAFT_ASSIGN_OR_RETURN(const std::string binary, compiler.Compile(source));
  return SharedLibrary::FromBytes(binary);
}

}  // namespace graft
