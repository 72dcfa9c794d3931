#include "graft/ir/formats/safetensors.h"

#include <string>
#include <vector>

#include "graft/ir/formats/file.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

std::string Safetensors(absl::string_view header, absl::string_view data) {
  const uint64_t length = header.size();
  return absl::StrCat(
      absl::string_view(reinterpret_cast<const char*>(&length), 8), header,
      data);
}

TEST(SafetensorsTest, WritesTheWidestDataFirstAndKeepsTheOrder) {
  const ScratchFolder folder;
  const std::string path = folder.Path("f");
  const std::vector<NamedTensor> members = {
      {"a\"", MakeTensor(kBool, {1}, {1})},
      {"none", MakeTensor(kF64, {0, 2}, {})},
      {"w", MakeTensor(kBF16, {}, {1.0078125})}};
  ASSERT_OK(WriteSafetensors(path, members));
  EXPECT_EQ(ReadFile(path).value_or(""),
            Safetensors(
                R"({"a\"":{"dtype":"BOOL","shape":[1],"data_offsets":[2,3]},)"
                R"("none":{"dtype":"F64","shape":[0,2],"data_offsets":[0,0]},)"
                R"("w":{"dtype":"BF16","shape":[],"data_offsets":[0,2]}})",
                "\x81\x3F\x01"));
  ASSERT_OK_AND_ASSIGN(const auto read, ReadSafetensors(path));
  ASSERT_EQ(read.size(), members.size());
  for (size_t i = 0; i < read.size(); ++i) {
    EXPECT_EQ(read[i].name, members[i].name);
    EXPECT_EQ(read[i].tensor, members[i].tensor);
  }
  EXPECT_TRUE(
      FailsWith(WriteSafetensors(path, {members[0], members[0]}), "taken"));
  EXPECT_TRUE(
      FailsWith(WriteSafetensors(path, {{"z", Tensor::RealScalar(kC128, 1)}}),
                "no type for c128"));
}

TEST(SafetensorsTest, RefusesWhatTheFileCannotHold) {
  const ScratchFolder folder;
  const auto entry = [](const char* dtype, const char* shape,
                        const char* offsets) {
    return absl::StrCat(R"({"data_offsets":[)", offsets, R"(],"shape":[)",
                        shape, R"(],"dtype":")", dtype, "\"}");
  };
  const auto file = [](const std::string& entries) {
    return Safetensors(R"({"__metadata__":{"a":"b"},"t":)" + entries + "}",
                       "1234");
  };
  const std::string good = entry("U8", "4", "0,4");
  EXPECT_OK(ReadSafetensors(folder.Write("f", file(good))));
  const std::pair<std::string, const char*> cases[] = {
      {"", "f: the file is truncated"},
      {std::string(16, '\xFF'), "not a .safetensors file"},
      {Safetensors(std::string(17 << 20, ' '), ""), "over 16 MiB"},
      {Safetensors("[]", ""), "not a JSON object"},
      {file("{"), "not valid JSON"},
      {file("3"), "tensor 't': it has no 'dtype'"},
      {file(entry("F8_E4M3", "4", "0,4")), "'F8_E4M3' is not supported"},
      {file(entry("U8", "-4", "0,4")), "'shape' is not a list of sizes"},
      {file(entry("U8", "4", "0")), "do not span the 4 bytes"},
      {file(entry("U8", "4294967296,4294967296", "0,0")), "tensor 't'"},
      {file(entry("U8", "1099511627776", "0,1099511627776")), "truncated"},
      {file(entry("U8", "3", "0,3")), "3 bytes of data, but it has 4"},
      {file(good + R"(,"u":)" + good), "'u' starts at byte 0"},
      {file(good + R"(,"t":)" + good), "used twice"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_TRUE(FailsWith(ReadSafetensors(folder.Write("f", bytes)), message));
  }
}

}  // namespace
}  // namespace graft
