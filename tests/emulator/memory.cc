#include "tests/emulator/memory.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tests/emulator/error.h"

namespace graft::emulator {
namespace {

constexpr size_t kCapacity = size_t{16} << 30;
// Repeated, these bits are a NaN in f16, bf16, f32 and f64.
constexpr uint16_t kPoison = 0x7FF9;

// The pages of a larger array cost nothing until they are used.
constexpr size_t kMaxPoisonedBytes = size_t{2} << 30;

// Each array has a region of addresses to itself, and starts in the middle of
// it, no better aligned than hardware promises.
class Regions {
 public:
  constexpr Regions(uint64_t start, int alignment)
      : start_(start), alignment_(alignment) {}

  uint64_t AddressOf(size_t array) const {
    return start_ + array * kSize + kSize / 2 + alignment_;
  }
  // Huge for an address below the regions.
  size_t ArrayAt(uint64_t address) const { return (address - start_) / kSize; }
  int64_t OffsetOf(uint64_t address) const {
    return static_cast<int64_t>(address - AddressOf(ArrayAt(address)));
  }

 private:
  static constexpr uint64_t kSize = uint64_t{1} << 38;
  uint64_t start_;
  int alignment_;
};

constexpr uint64_t kEndOfHostAddresses = uint64_t{1} << 52;
constexpr Regions kShared(kEndOfHostAddresses, 16);
constexpr Regions kGlobal(2 * kEndOfHostAddresses, 256);

CUresult CheckBounds(int64_t offset, size_t bytes, size_t size) {
  if (offset >= 0 && bytes <= size && offset + bytes <= size) {
    return CUDA_SUCCESS;
  }
  return Fail(CUDA_ERROR_ILLEGAL_ADDRESS,
              absl::StrCat(bytes, " bytes at offset ", offset,
                           " are out of bounds in an array of ", size));
}

CUresult NotIn(const char* memory, uint64_t address) {
  return Fail(CUDA_ERROR_ILLEGAL_ADDRESS,
              absl::StrCat("0x", absl::Hex(address), " is ",
                           address < kEndOfHostAddresses ? "host memory, " : "",
                           "not ", memory, " memory"));
}

CUresult Race(int64_t offset, int other_thread) {
  return Fail(
      CUDA_ERROR_LAUNCH_FAILED,
      absl::StrCat("race on shared memory at offset ", offset, ": thread ",
                   other_thread, " used it with no barrier in between"));
}

}  // namespace

bool IsHostAddress(const void* address) {
  return reinterpret_cast<uint64_t>(address) < kEndOfHostAddresses;
}

CUresult GlobalMemory::Allocate(size_t bytes, CUdeviceptr& address) {
  if (bytes == 0) return Fail(CUDA_ERROR_INVALID_VALUE, "empty allocation");
  void* data =
      bytes <= kCapacity - bytes_in_use_ ? std::malloc(bytes + 1) : nullptr;
  if (data == nullptr) return Fail(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
  if (bytes <= kMaxPoisonedBytes)
    std::fill_n(static_cast<uint16_t*>(data), (bytes + 1) / 2, kPoison);
  address = kGlobal.AddressOf(allocations_.size());
  allocations_.push_back({.bytes = bytes});
  allocations_.back().data.reset(static_cast<char*>(data));
  bytes_in_use_ += bytes;
  ++live_allocations_;
  return CUDA_SUCCESS;
}

CUresult GlobalMemory::Free(CUdeviceptr address) {
  char* data = nullptr;
  if (Find(address, 0, data) != CUDA_SUCCESS ||
      kGlobal.OffsetOf(address) != 0) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "not the start of an allocation");
  }
  Allocation& allocation = allocations_[kGlobal.ArrayAt(address)];
  allocation.data.reset();
  bytes_in_use_ -= allocation.bytes;
  --live_allocations_;
  return CUDA_SUCCESS;
}

CUresult GlobalMemory::Find(CUdeviceptr address, size_t bytes, char*& data) {
  const size_t index = kGlobal.ArrayAt(address);
  if (index >= allocations_.size()) return NotIn("global", address);
  const Allocation& allocation = allocations_[index];
  if (allocation.data == nullptr) {
    return Fail(CUDA_ERROR_ILLEGAL_ADDRESS, "the memory has been freed");
  }
  const int64_t offset = kGlobal.OffsetOf(address);
  GRAFT_RETURN_IF_FAILED(CheckBounds(offset, bytes, allocation.bytes));
  data = allocation.data.get() + offset;
  return CUDA_SUCCESS;
}

CUresult GlobalMemory::Access(Memory memory, bool write, CUdeviceptr address,
                              int bytes, char*& data) {
  GRAFT_RETURN_IF_FAILED(Find(address, bytes, data));
  constexpr int kReadAsInput = 1;
  constexpr int kWritten = 2;
  const int use =
      (memory == Memory::kInput ? kReadAsInput : 0) | (write ? kWritten : 0);
  if (use == 0) return CUDA_SUCCESS;
  const size_t index = kGlobal.ArrayAt(address);
  Allocation& allocation = allocations_[index];
  if (allocation.uses == nullptr) {
    allocation.uses.reset(static_cast<char*>(std::calloc(allocation.bytes, 1)));
    used_by_kernel_.push_back(index);
  }
  char* uses = allocation.uses.get() + kGlobal.OffsetOf(address);
  for (int i = 0; i < bytes; ++i) {
    uses[i] = static_cast<char>(uses[i] | use);
    if (uses[i] == (kReadAsInput | kWritten)) {
      return Fail(CUDA_ERROR_LAUNCH_FAILED,
                  "the kernel writes memory that it reads as kInput");
    }
  }
  return CUDA_SUCCESS;
}

void GlobalMemory::EndKernel() {
  for (const size_t index : used_by_kernel_) allocations_[index].uses.reset();
  used_by_kernel_.clear();
}

bool SharedMemory::Users::HasOtherThan(int thread, int64_t now) const {
  return epoch == now && (several || first != thread);
}

void SharedMemory::Users::Add(int thread, int64_t now) {
  if (epoch != now) *this = {now, thread, false};
  several |= first != thread;
}

void SharedMemory::Poison(Array& array) {
  for (size_t i = 0; i < array.bytes.size(); ++i) {
    array.bytes[i].value = static_cast<char>(kPoison >> (i % 2 * 8));
  }
}

void SharedMemory::StartBlock() {
  ++epoch_;
  for (Array& array : arrays_) Poison(array);
}

uint64_t SharedMemory::ArrayFor(const void* key, int bytes) {
  for (size_t i = 0; i < arrays_.size(); ++i) {
    if (arrays_[i].key == key) return kShared.AddressOf(i);
  }
  arrays_.push_back({key, std::vector<Byte>(bytes)});
  Poison(arrays_.back());
  return kShared.AddressOf(arrays_.size() - 1);
}

CUresult SharedMemory::Find(uint64_t address, int bytes, Byte*& found) {
  const size_t index = kShared.ArrayAt(address);
  if (index >= arrays_.size()) return NotIn("shared", address);
  std::vector<Byte>& array = arrays_[index].bytes;
  const int64_t offset = kShared.OffsetOf(address);
  GRAFT_RETURN_IF_FAILED(CheckBounds(offset, bytes, array.size()));
  found = &array[offset];
  return CUDA_SUCCESS;
}

CUresult SharedMemory::Read(int thread, uint64_t address, void* word,
                            int bytes) {
  Byte* byte = nullptr;
  GRAFT_RETURN_IF_FAILED(Find(address, bytes, byte));
  for (int i = 0; i < bytes; ++i, ++byte) {
    if (byte->writers.HasOtherThan(thread, epoch_)) {
      return Race(kShared.OffsetOf(address), byte->writers.first);
    }
    byte->readers.Add(thread, epoch_);
    static_cast<char*>(word)[i] = byte->value;
  }
  return CUDA_SUCCESS;
}

CUresult SharedMemory::Write(int thread, uint64_t address, const void* word,
                             int bytes) {
  Byte* byte = nullptr;
  GRAFT_RETURN_IF_FAILED(Find(address, bytes, byte));
  for (int i = 0; i < bytes; ++i, ++byte) {
    const char value = static_cast<const char*>(word)[i];
    if (byte->readers.HasOtherThan(thread, epoch_)) {
      return Race(kShared.OffsetOf(address), byte->readers.first);
    }
    // Threads that all write the same value leave it there in any order.
    if (byte->writers.HasOtherThan(thread, epoch_) && byte->value != value) {
      return Race(kShared.OffsetOf(address), byte->writers.first);
    }
    byte->writers.Add(thread, epoch_);
    byte->value = value;
  }
  return CUDA_SUCCESS;
}

}  // namespace graft::emulator
