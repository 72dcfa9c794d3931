// An emulated cubin is the real one, with its source behind it. The source so
// travels through caches and files.

#ifndef GRAFT_TESTS_EMULATOR_CUBIN_H_
#define GRAFT_TESTS_EMULATOR_CUBIN_H_

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

namespace graft::emulator {

struct CubinSource {
  std::string arch;
  std::string text;
};

// The driver is given no length, so the unused bytes of the ELF header say
// where the real cubin ends.
inline void AttachSource(const CubinSource& source, std::string& cubin) {
  const auto end = static_cast<uint32_t>(cubin.size());
  std::memcpy(&cubin[EI_PAD], &end, sizeof(end));
  cubin += source.arch + '\0' + source.text + '\0';
}

// PTX gets a first line of its own, and has the source after its terminator.
inline constexpr char kPtxMark[] = "// The source follows this PTX.\n";

inline void AttachSourceToPtx(const CubinSource& source, std::string& ptx) {
  ptx = kPtxMark + ptx + source.arch + '\0' + source.text + '\0';
}

// Of a cubin or of PTX.
inline std::optional<CubinSource> AttachedSource(const char* cubin) {
  if (std::strncmp(cubin, kPtxMark, std::strlen(kPtxMark)) == 0) {
    const char* arch = cubin + std::strlen(cubin) + 1;
    return CubinSource{arch, arch + std::strlen(arch) + 1};
  }
  if (std::strncmp(cubin, ELFMAG, SELFMAG) != 0) return std::nullopt;
  uint32_t end = 0;
  std::memcpy(&end, cubin + EI_PAD, sizeof(end));
  if (end == 0) return std::nullopt;
  const char* arch = cubin + end;
  return CubinSource{arch, arch + std::strlen(arch) + 1};
}

}  // namespace graft::emulator

#endif  // GRAFT_TESTS_EMULATOR_CUBIN_H_
