#include "graft/ir/formats/npy.h"

#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/npz.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

std::string Npy(absl::string_view header, absl::string_view hex_data,
                char version = 1) {
  std::string start = {version, 0, static_cast<char>(header.size()), 0};
  if (version > 1) start.append(2, '\0');
  return absl::StrCat("\x93NUMPY", start, header,
                      absl::HexStringToBytes(hex_data));
}

std::string Header(absl::string_view descr, absl::string_view shape,
                   absl::string_view fortran_order = "False") {
  return absl::StrCat("{'descr': ", descr, ", 'fortran_order': ", fortran_order,
                      ", 'shape': ", shape, ", }\n");
}

class NpyTest : public testing::Test {
 protected:
  absl::StatusOr<Tensor> Read(absl::string_view bytes) {
    return ReadNpy(folder_.Write("a.npy", bytes));
  }

  ScratchFolder folder_;
};

TEST_F(NpyTest, EveryTypeAndShapeSurvivesBothFormats) {
  std::vector<NamedTensor> members;
  for (int i = 0; i < kNumElementTypes; ++i) {
    const auto element = static_cast<ElementType>(i);
    if (element == kI128) continue;
    for (const std::vector<int64_t>& dims :
         {std::vector<int64_t>{}, {3}, {2, 0}, {2, 3, 4}}) {
      const Tensor tensor = RandomTensor(element, dims, i);
      ASSERT_OK(WriteNpy(folder_.Path("a.npy"), tensor));
      ASSERT_OK_AND_ASSIGN(const Tensor read, ReadNpy(folder_.Path("a.npy")));
      EXPECT_EQ(read, tensor);
      members.push_back({"é/" + tensor.type().ToString(), tensor});
    }
  }
  ASSERT_OK(WriteNpz(folder_.Path("a.npz"), members));
  ASSERT_OK_AND_ASSIGN(const auto read, ReadNpz(folder_.Path("a.npz")));
  ASSERT_EQ(read.size(), members.size());
  for (size_t i = 0; i < read.size(); ++i) {
    EXPECT_EQ(read[i].name, members[i].name);
    EXPECT_EQ(read[i].tensor, members[i].tensor);
  }
}

TEST_F(NpyTest, WritesTheHeaderThatNumPyDefines) {
  ASSERT_OK_AND_ASSIGN(const std::string header,
                       EncodeNpyHeader(MakeTensor(kI16, {2}, {1, 2})));
  std::string text =
      "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  text.resize(117, ' ');
  EXPECT_EQ(header, Npy(text + "\n", ""));
}

TEST_F(NpyTest, ReadsEveryVariant) {
  const std::pair<std::string, Tensor> cases[] = {
      {Npy(Header("'>i2'", "(2,)"), "0001fffe"),
       MakeTensor(kI16, {2}, {1, -2})},
      {Npy(Header("'>c8'", "()"), "3f800000c0000000"),
       Tensor::RealScalar(kC64, 1, -2)},
      {Npy(Header("'|V2'", "()"), "803f", 2), MakeTensor(kBF16, {}, {1})},
      {Npy(Header("'|b1'", "(2L,)"), "00ff", 3),
       MakeTensor(kBool, {2}, {0, 1})},
      {Npy(Header("'|u1'", "(2, 3, 2)", "True"), "00060208040a01070309050b"),
       MakeTensor(kU8, {2, 3, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})},
      {Npy(R"({"shape":(1,),"fortran_order":False,"descr":"u1"})", "07"),
       MakeTensor(kU8, {1}, {7})},
  };
  for (const auto& [bytes, expected] : cases) {
    ASSERT_OK_AND_ASSIGN(const Tensor tensor, Read(bytes));
    EXPECT_EQ(tensor, expected) << bytes;
  }
}

TEST_F(NpyTest, RefusesWhatItCannotRead) {
  const std::pair<std::string, const char*> cases[] = {
      {"1, 2, 3\n", "a.npy: not an .npy file"},
      {"PK\x03\x04", "an .npz archive"},
      {Npy(Header("'<f4'", "(2,)"), "00000000"), "data has 4 of 8 bytes"},
      {Npy(Header("'<f4'", "()"), "", 4), "version 4"},
      {Npy(Header("'|O'", "()"), ""), "Python objects"},
      {Npy(Header("'<U3'", "()"), ""), "'<U3' is not supported"},
      {Npy(Header("[('a', '<f4')]", "()"), ""), "structured"},
      {Npy(Header("'<f4'", "(a,)"), ""), "no valid 'shape'"},
      {Npy(Header("'<f4'", "(-1,)"), ""), "negative"},
      {Npy("{}", ""), "no valid 'descr'"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_TRUE(FailsWith(Read(bytes), message));
  }
  const std::string whole = Npy(Header("'<i2'", "()"), "0100");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_FALSE(Read(whole.substr(0, size)).ok()) << size;
  }
  EXPECT_TRUE(FailsWith(ReadNpy(folder_.Path("absent")), "No such file"));
  EXPECT_TRUE(FailsWith(ReadNpz(folder_.Path("absent")), "No such file"));
}

// np.savez_compressed(f, b=np.int8([1, 2]), a=np.float32(3)): deflate and
// zip64.
TEST_F(NpyTest, ReadsACompressedArchiveInItsOrder) {
  const std::string bytes = absl::HexStringToBytes(
      "504b03042d000000080000002100ce25f8a6ffffffffffffffff05001400622e6e7079"
      "01001000820000000000000046000000000000009bec17ea1b10c9c850c650ad9e925a"
      "9c5ca46ea5a05e9369a8aea3a09e965f54529498179f5f94920a12774bcc294e058a17"
      "672416a402f91a463a9a3a0ab50a14002e462600504b03042d000000080000002100c3"
      "e7dfa6ffffffffffffffff05001400612e6e7079010010008400000000000000460000"
      "00000000009bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e9366a2aea3a09e96"
      "5f54529498179f5f94920a12774bcc294e058a17672416a402f91a9a3a0ab50a14012e"
      "0606070700504b01022d032d000000080000002100ce25f8a646000000820000000500"
      "00000000000000000000800100000000622e6e7079504b01022d032d00000008000000"
      "2100c3e7dfa6460000008400000005000000000000000000000080017d000000612e6e"
      "7079504b0506000000000200020066000000fa0000000000");
  ASSERT_OK_AND_ASSIGN(const auto read, ReadNpz(folder_.Write("a.npz", bytes)));
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(read[0].name, "b");
  EXPECT_EQ(read[0].tensor, MakeTensor(kI8, {2}, {1, 2}));
  EXPECT_EQ(read[1].tensor, MakeTensor(kF32, {}, {3}));
}

TEST_F(NpyTest, NoticesADamagedArchive) {
  const std::string path = folder_.Path("a.npz");
  ASSERT_OK(WriteNpz(path, {{"x", MakeTensor(kU8, {3}, {'a', 'b', 'c'})}}));
  ASSERT_OK_AND_ASSIGN(std::string bytes, ReadFile(path));
  EXPECT_TRUE(FailsWith(ReadNpz(folder_.Write("b.npz", bytes.substr(0, 170))),
                        "truncated"));
  bytes[bytes.find("abc")] = 'z';
  EXPECT_TRUE(FailsWith(ReadNpz(folder_.Write("b.npz", bytes)),
                        "member 'x.npy': CRC error"));
}

TEST_F(NpyTest, AnArchiveMayBeEmpty) {
  ASSERT_OK(WriteNpz(folder_.Path("a.npz"), {}));
  ASSERT_OK_AND_ASSIGN(const auto read, ReadNpz(folder_.Path("a.npz")));
  EXPECT_TRUE(read.empty());
}

TEST_F(NpyTest, AFailedWriteLeavesTheOldFileAndNoOther) {
  const std::string path = folder_.Write("a.npz", "old");
  EXPECT_TRUE(
      FailsWith(WriteNpz(path, {{"x", Tensor::IntegerScalar(kI128, 1)}}),
                "no type for i128"));
  EXPECT_EQ(ReadFile(path).value_or(""), "old");
  ASSERT_EQ(unlink(path.c_str()), 0);
  EXPECT_EQ(rmdir(folder_.Path("").c_str()), 0);
}

TEST_F(NpyTest, WritingKeepsLinksAndPermissions) {
  const std::string path = folder_.Write("real", "old");
  ASSERT_EQ(chmod(path.c_str(), 0600), 0);
  ASSERT_EQ(symlink("real", folder_.Path("link").c_str()), 0);
  ASSERT_OK(WriteFile(folder_.Path("link"), "new"));
  EXPECT_EQ(ReadFile(path).value_or(""), "new");
  struct stat written {};
  ASSERT_EQ(stat(path.c_str(), &written), 0);
  EXPECT_EQ(written.st_mode & 0777, 0600);
}

}  // namespace
}  // namespace graft
