// Runs the `graft` binary as a user does.

#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/npy.h"
#include "graft/ir/formats/npz.h"
#include "graft/ir/formats/safetensors.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"
#include "tools/command/progress.h"

namespace graft {
namespace {

using enum ElementType;

constexpr absl::string_view kSqrtAdd = R"({"graft": 1,
  "inputs": [{"name": "x", "type": "f32[*]"}, {"name": "y", "type": "f32[*]"}],
  "nodes": [{"name": "root", "op": "sqrt", "args": ["x"]},
            {"name": "sum", "op": "add", "args": ["root", "y"]}],
  "outputs": ["sum"]})";

constexpr absl::string_view kCounter = R"({"graft": 1,
  "inputs": [{"name": "x", "type": "i32[N]", "value": [1, 2]}],
  "nodes": [{"name": "state", "op": "rng_get_and_update_state",
             "attrs": {"delta": 5}, "type": "u64[2]"},
            {"name": "minus", "op": "negate", "args": ["x"]}],
  "outputs": ["state", "minus"]})";

constexpr absl::string_view kNegate = R"(// From JAX.
module @jit_f {
  func.func public @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
    %0 = stablehlo.negate %arg0 : tensor<2xf32>
    return %0 : tensor<2xf32>
  }
})";

constexpr absl::string_view kSum = "sum: f32[2]\n[12. 23.]\n";

std::string Quoted(absl::string_view word) {
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

testing::AssertionResult Contains(absl::string_view text,
                                  absl::string_view part) {
  if (absl::StrContains(text, part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
}

class CommandTest : public testing::Test {
 protected:
  struct Outcome {
    int status;
    std::string out;
    std::string error;
  };

  void SetUp() override {
    folder_.Write("add.json", kSqrtAdd);
    folder_.Write("counter.json", kCounter);
    folder_.Write("negate.mlir", kNegate);
    const Tensor x = MakeTensor(kF32, {2}, {4, 9});
    const Tensor y = MakeTensor(kF32, {2}, {10, 20});
    ASSERT_OK(WriteNpy(folder_.Path("x.npy"), x));
    ASSERT_OK(WriteNpy(folder_.Path("a=b.npy"), y));
    ASSERT_OK(WriteNpy(folder_.Path("wide.npy"), MakeTensor(kF64, {}, {1})));
    ASSERT_OK(WriteNpz(folder_.Path("named.npz"), {{"y", y}, {"x", x}}));
    ASSERT_OK(WriteNpz(folder_.Path("arr.npz"), {{"arr_1", y}, {"arr_0", x}}));
  }

  // `arguments` is shell text, in which `graft` may occur again.
  Outcome Graft(absl::string_view arguments) {
    const std::string script =
        absl::StrCat("cd ", Quoted(folder_.Path("")), " && graft() { ",
                     Quoted(GRAFT_COMMAND), " \"$@\"; } && (graft ", arguments,
                     ") </dev/null >out 2>error");
    // NOLINTNEXTLINE(bugprone-command-processor): the tests are shell text.
    const int status = std::system(script.c_str());
    return {WEXITSTATUS(status), ReadFile(folder_.Path("out")).value_or(""),
            ReadFile(folder_.Path("error")).value_or("")};
  }

  // The output of a call that must succeed quietly.
  std::string Output(absl::string_view arguments) {
    const Outcome outcome = Graft(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments;
    EXPECT_EQ(outcome.error, "") << arguments;
    return outcome.out;
  }

  std::string Interpret(absl::string_view arguments) {
    return Output(absl::StrCat(arguments, " --backend reference"));
  }

  void ExpectFailure(absl::string_view arguments, int status,
                     absl::string_view message) {
    const Outcome outcome = Graft(arguments);
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_TRUE(Contains(outcome.error, message)) << arguments;
  }

  ScratchFolder folder_;
};

TEST_F(CommandTest, ACompiledFileRunsWithNoCompiler) {
  EXPECT_EQ(Output("compile add.json --target cpu -o add.graft"), "");
  EXPECT_EQ(Output("cache >/dev/null && export PATH= GRAFT_CXX= && "
                   "graft run add.graft --input named.npz"),
            kSum);
  EXPECT_EQ(Interpret("check add.graft"), "1 passed, 0 failed, 0 skipped\n");
  EXPECT_TRUE(Contains(Output("info add.graft"), "\ncode     "));
  EXPECT_TRUE(
      Contains(Output("bench add.graft --input named.npz --profile --repeat 2"),
               " add.graft: node 'sum'"));
  EXPECT_EQ(Output("opt add.graft"), Output("opt add.json"));
  folder_.Write("add.mlir", *ReadFile(folder_.Path("add.graft")));
  ExpectFailure("run add.mlir --input named.npz", 1, "holds native code");
  ExpectFailure("compile add.json -o new.json", 1, "holds native code");
}

TEST_F(CommandTest, NoOutputReplacesAFileThatWasGiven) {
  Output("compile counter.json --target cpu -o c.graft && ln -s c.graft link");
  Interpret("run counter.json --save-rng s");
  const std::string sums =
      "--version; cksum c.graft counter.json negate.mlir named.npz x.npy s";
  const std::string before = Output(sums);
  const std::pair<const char*, const char*> cases[] = {
      {"explain counter.json -o counter.json", "the program"},
      {"emit - -o counter.json <counter.json", "the program"},
      {"opt counter.json --to dot -o counter.json", "the program"},
      {"opt c.graft -o link", "the program"},
      {"opt negate.mlir -o negate.mlir", "the program"},
      {"opt - --pass none --to json -o c.graft <c.graft", "the program"},
      {"run counter.json --save-rng ./counter.json", "the program"},
      {"bench c.graft -o link", "the program"},
      {"compile c.graft --arch native -o c.graft", "the program"},
      {"run add.json --input named.npz -o named.npz", "an input"},
      {"explain negate.mlir --input arg0=x.npy -o x.npy", "an input"},
      {"run counter.json --load-rng s -o s", "the file of --load-rng"},
      {"run counter.json -o s --save-rng s", "the results"},
      {"run counter.json -o new --save-rng ./new", "the results"},
  };
  for (const auto& [arguments, victim] : cases) {
    ExpectFailure(arguments, 1, absl::StrCat("would replace ", victim));
  }
  EXPECT_EQ(Output(sums), before);
  Interpret("run counter.json -o /dev/null --save-rng /dev/null");
  Output("opt add.json --pass none --to json -o add.json");
}

TEST_F(CommandTest, NamesStayText) {
  folder_.Write("odd.json",
                absl::StrReplaceAll(
                    kSqrtAdd, {{R"("root")", R"("r\u001b\nz")"},
                               {R"("sum")", R"("../\u001b\nz\u009bé")"}}));
  Interpret("run negate.mlir --input x.npy -o minus.npy");
  for (const char* call :
       {"info odd.json",
        "run odd.json --input x=minus.npy --input y=x.npy --check-nan",
        "bench odd.json --input named.npz --backend cpu --profile --repeat 2",
        "run odd.json --input named.npz -o r.npz"}) {
    const Outcome outcome = Graft(call);
    const std::string shown = outcome.out + outcome.error;
    EXPECT_TRUE(Contains(shown, R"(../\x1b\nz\xc2\x9bé)")) << call;
    EXPECT_FALSE(Contains(shown, "\x1B")) << call;
    EXPECT_FALSE(Contains(shown, "\nz")) << call;
  }
  EXPECT_FALSE(Contains(Output("opt odd.json --pass none --to dot"), "\x1B"));
  folder_.Write("size.json",
                absl::StrReplaceAll(kSqrtAdd, {{"*", R"(N\u009b)"}}));
  EXPECT_TRUE(Contains(Output("info size.json"), R"(x: f32[N\xc2\x9b])"));
  ExpectFailure("run odd.json --input named.npz -o r.npz", 1, "rename it");
  Interpret("run odd.json --input named.npz -o r.safetensors");
  const Tensor x = MakeTensor(kF32, {}, {1});
  for (const char* name : {"../a", "/a", "a/../../b", "..\\a"}) {
    EXPECT_FALSE(WriteNpz(folder_.Path("r.npz"), {{name, x}}).ok()) << name;
  }
  ASSERT_OK(WriteNpz(folder_.Path("r.npz"), {{"a../b", x}, {"..", x}}));
}

TEST_F(CommandTest, AnOpWithNoLineOfPythonTakesItsCalls) {
  folder_.Write("calls.mlir",
                absl::StrReplaceAll(R"mlir(func.func @main(%x: $T) -> $T {
  %y = call @outer(%x) : ($T) -> $T loc("model.py":7:1)
  return %y : $T
}
func.func private @outer(%x: $T) -> $T {
  %y = call @inner(%x) : ($T) -> $T
  return %y : $T
}
func.func private @inner(%x: $T) -> $T {
  %y = stablehlo.log %x : $T
  return %y : $T
})mlir",
                                    {{"$T", "tensor<2xf32>"}}));
  Interpret("run negate.mlir --input x.npy -o minus.npy");
  const std::string call = " calls.mlir --input minus.npy --backend cpu";
  const char* const place = "calls.mlir:10: node 'model.py:7'";
  EXPECT_TRUE(Contains(Graft("run --check-nan" + call).error, place));
  EXPECT_TRUE(Contains(Output("bench --profile --repeat 2" + call), place));
}

TEST_F(CommandTest, EveryDataFileMayBeAnyArchiveOrAPipe) {
  EXPECT_EQ(Output("--version >/dev/null; cat named.npz | graft run add.json "
                   "--backend reference --input /dev/stdin"),
            kSum);
  Interpret("run counter.json --save-rng r.safetensors");
  ASSERT_OK(ReadSafetensors(folder_.Path("r.safetensors")).status());
  for (const char* file : {"r.safetensors", "- <r.safetensors"}) {
    EXPECT_EQ(Interpret(absl::StrCat("run counter.json --load-rng ", file)),
              Interpret("run counter.json --repeat 2"));
  }
  ExpectFailure("run counter.json --load-rng x.npy", 1, "--save-rng wrote");
  ExpectFailure("run counter.json --save-rng -", 1, "can't hold an archive");
  ExpectFailure("run counter.json --save-rng r.npy", 1,
                "can't hold an archive");
}

TEST_F(CommandTest, ExplainAssumesSizesThatTheProgramAllows) {
  folder_.Write("small.json", R"({"graft": 1, "outputs": ["y"],
    "inputs": [{"name": "x", "type": "f32[N, M]"}],
    "requirements": [{"that": "N <= 100", "message": "small"}],
    "nodes": [{"name": "y", "op": "negate", "args": ["x"]}]})");
  const std::string page = Output("explain small.json -o -");
  EXPECT_TRUE(absl::StrContains(page, R"({"name":"N","value":100})"));
  EXPECT_TRUE(absl::StrContains(page, R"({"name":"M","value":1024})"));
}

TEST_F(CommandTest, InputsBindByNameOrPosition) {
  EXPECT_EQ(Interpret("run add.json --input x=x.npy --input y=a=b.npy"), kSum);
  EXPECT_EQ(Interpret("run --input named.npz add.json"), kSum);
  EXPECT_EQ(Interpret("run - --input arr.npz <add.json"), kSum);
  EXPECT_EQ(Interpret("run negate.mlir --input x.npy"),
            "result0: f32[2]\n[-4. -9.]\n");
}

TEST_F(CommandTest, StandardInputTakesAnyFormat) {
  ASSERT_OK_AND_ASSIGN(const auto members, ReadNpz(folder_.Path("named.npz")));
  ASSERT_OK(WriteSafetensors(folder_.Path("named.safetensors"), members));
  for (const char* inputs : {"- <named.npz", "- <named.safetensors",
                             "x=- --input y=a=b.npy <x.npy"}) {
    EXPECT_EQ(Interpret(absl::StrCat("run add.json --input ", inputs)), kSum);
  }
}

TEST_F(CommandTest, ArchivesBindToPytreesByKeyPath) {
  folder_.Write("tree.json",
                absl::StrReplaceAll(kSqrtAdd, {{R"("x")", R"("p['a'][0]")"},
                                               {R"("y")", R"("p['b']")"}}));
  const Tensor x = MakeTensor(kF32, {2}, {4, 9});
  const Tensor y = MakeTensor(kF32, {2}, {10, 20});
  ASSERT_OK(
      WriteSafetensors(folder_.Path("p.safetensors"), {{"b", y}, {"a.0", x}}));
  ASSERT_OK(WriteNpz(folder_.Path("whole.npz"), {{"p/a/0", x}, {"p.b", y}}));
  EXPECT_EQ(Interpret("run tree.json --input whole.npz"), kSum);
  Interpret("run tree.json --input p=p.safetensors -o r.safetensors");
  ASSERT_OK_AND_ASSIGN(const auto results,
                       ReadSafetensors(folder_.Path("r.safetensors")));
  EXPECT_EQ(results.at(0).tensor, MakeTensor(kF32, {2}, {12, 23}));
  ExpectFailure("run tree.json --input p=named.npz", 1, "no input 'p.y'");
  ExpectFailure("run tree.json --input p.safetensors", 1,
                "pass --input p=p.safetensors");
}

TEST_F(CommandTest, InfoSaysWhatWorksAndWhyNot) {
  EXPECT_TRUE(Contains(Output("info"), "OpenBLAS yes"));
  EXPECT_TRUE(Contains(Output("--version; GRAFT_CXX=absent graft info"),
                       "cpu        no   the CPU backend needs a C++ compiler"));
  EXPECT_EQ(Output("info counter.json"),
            "input    x: i32[N], with a default\noutput   state: "
            "u64[2]\noutput   minus: i32[N]\n");
}

TEST_F(CommandTest, RepeatCarriesStateAndOutputKeepsOrder) {
  for (const char* verb : {"run", "bench"}) {
    Interpret(absl::StrCat(verb, " counter.json --repeat 9 --output ", verb));
    ASSERT_OK_AND_ASSIGN(const auto results, ReadNpz(folder_.Path(verb)));
    ASSERT_EQ(results.size(), 2);
    EXPECT_EQ(results[0].name, "state");
    EXPECT_EQ(results[0].tensor, MakeTensor(kU64, {2}, {0, 0x7012395 + 8 * 5}));
    EXPECT_EQ(results[1].tensor, MakeTensor(kI32, {2}, {-1, -2}));
  }
}

TEST_F(CommandTest, ASavedRngResumesTheStream) {
  folder_.Write("draw.json", R"({"graft": 1, "outputs": ["u"], "nodes": [
    {"name": "u", "op": "rng", "args": [0, 1], "type": "f32[5]",
     "attrs": {"rng_distribution": "UNIFORM"}}]})");
  const std::string first = Interpret("run draw.json --seed 9 --save-rng s");
  const std::string second =
      Interpret("run draw.json --load-rng s --save-rng s");
  EXPECT_NE(second, first);
  EXPECT_EQ(second, Interpret("run draw.json --seed 9 --repeat 2"));
  EXPECT_EQ(Output("run draw.json --load-rng s --backend cpu"),
            Interpret("run draw.json --seed 9 --repeat 3"));

  ASSERT_OK_AND_ASSIGN(auto members, ReadNpz(folder_.Path("s")));
  EXPECT_EQ(ValuesOf(members[2].tensor),
            (std::vector<double>{0, 0x7012395 + 10}));
  members[0].tensor.SetInteger(0, 2);
  ASSERT_OK(WriteNpz(folder_.Path("s"), members));
  ExpectFailure("run draw.json --load-rng s", 1, "has version 2");
  ExpectFailure("run draw.json --load-rng named.npz", 1, "--save-rng wrote");
  ExpectFailure("run draw.json --load-rng s --seed 1", 2, "excludes");
}

TEST_F(CommandTest, RandomInputsAreSeededAndSized) {
  const std::string call = "run add.json --random-inputs --dim x=2x3";
  EXPECT_TRUE(Contains(Interpret(call), "sum: f32[2, 3]"));
  EXPECT_EQ(Interpret(call), Interpret(call + " --seed 0"));
  EXPECT_NE(Interpret(call), Interpret(call + " --seed 1"));
  EXPECT_TRUE(
      Contains(Interpret("run add.json --random-inputs --input y=x.npy"),
               "sum: f32[2]"));
  EXPECT_TRUE(Contains(Interpret("run counter.json --dim N=5"), "i32[5]"));
  EXPECT_TRUE(
      Contains(Interpret("run counter.json --random-inputs"), "i32[2]"));
}

TEST_F(CommandTest, BenchReportsItsFigures) {
  const std::string json =
      Interpret("bench add.json --input named.npz --repeat 20 --json");
  for (const char* part : {R"("compile_ms": )", R"("median_us": )",
                           R"("calls": 20,)", R"("kernels": 0})"}) {
    EXPECT_TRUE(Contains(json, part));
  }
}

TEST_F(CommandTest, OptConvertsBetweenForms) {
  EXPECT_EQ(Interpret("opt add.json --pass none | graft opt - --pass none "
                      "--to json | graft run - --input named.npz"),
            kSum);
  EXPECT_TRUE(
      Contains(Output("opt negate.mlir --pass none --to dot"), "digraph"));
}

TEST_F(CommandTest, OptRunsTheNamedPasses) {
  const Outcome outcome =
      Graft("opt add.json --pass inline,flatten-unranked --print-after-all");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(Contains(outcome.out, "reshape"));
  EXPECT_TRUE(Contains(outcome.error, "After inline"));
  EXPECT_TRUE(Contains(outcome.error, outcome.out));
}

TEST_F(CommandTest, TheCpuRunsOneKernel) {
  const std::string call = " add.json --input named.npz --backend cpu";
  EXPECT_EQ(Output("run --threads 2" + call), kSum);
  EXPECT_TRUE(Contains(Output("bench --json" + call), R"("kernels": 1})"));
}

TEST_F(CommandTest, OptRunsTheWholePipelineForEitherTarget) {
  for (const char* target : {"cpu", "cuda"}) {
    Output(absl::StrCat("opt add.json -o low.txt --target ", target));
    EXPECT_TRUE(
        Contains(ReadFile(folder_.Path("low.txt")).value_or(""), "kernel"));
    EXPECT_EQ(Interpret("run low.txt --input named.npz"), kSum);
  }
}

TEST_F(CommandTest, EmitPrintsSourceForEitherTarget) {
  EXPECT_TRUE(Contains(Output("emit add.json --target cpu"), "first_block"));
  EXPECT_TRUE(Contains(Output("emit add.json --target cuda"), "__global__"));
}

TEST_F(CommandTest, HelpAndVersion) {
  EXPECT_TRUE(Contains(Output("--help"), "Examples:"));
  EXPECT_TRUE(Contains(Output("opt --help"), "lower-rng-state"));
  EXPECT_TRUE(absl::StartsWith(Output("--version"), "graft 0."));
}

TEST_F(CommandTest, AWrongCallExitsWithTwo) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "subcommand is required"},
      {"bnech add.json", "did you mean 'bench'?"},
      {"run", "FILE is required"},
      {"run add.json --json", "--json"},
      {"run add.json --backend gpu", "not one of auto, cuda, cpu, reference"},
      {"run add.json --repeat 0", "--repeat: expected an integer from 1"},
      {"run add.json --seed=-1", "--seed: expected an integer from 0"},
      {"run add.json --dim N=x", "as in N=128"},
      {"opt add.json --pass simplfy", "did you mean 'simplify'?"},
      {"emit add.json --target cpu --to ptx", "needs --target cuda"},
  };
  for (const auto& [arguments, message] : cases) {
    ExpectFailure(arguments, 2, message);
  }
}

TEST_F(CommandTest, CtrlCEndsAnEndlessLoopAndLeavesTheOldOutput) {
  folder_.Write("endless.graft", R"(func @main(%x: f32[2]) -> (y) {
    %y = while %x (%v: f32[2]) {
      %always = constant {value = true} : bool[]
      return %always
    } (%v: f32[2]) {
      %next = sine %v
      return %next
    }
    return %y
  })");
  folder_.Write("y.npy", "old");
  // If the interrupt were ignored, the status would be that of the kill.
  EXPECT_EQ(
      Output(absl::StrCat(
          "compile endless.graft --target cpu -o ready.graft >/dev/null; "
          "timeout --preserve-status -s INT -k 20 0.3 ",
          Quoted(GRAFT_COMMAND),
          " run ready.graft --input x.npy --output y.npy; echo $?; cat y.npy")),
      "130\nold");
}

TEST_F(CommandTest, PathsMayHoldSpaces) {
  EXPECT_EQ(Output(R"(--version >/dev/null; d="$PWD/a b\$c"; mkdir "$d";
      cp add.json x.npy "$d"; export TMPDIR="$d" GRAFT_CACHE_DIR="$d";
      graft run "$d/add.json" --backend cpu --input "x=$d/x.npy" \
          --input y=a=b.npy --output "$d/o ut.npy" &&
      test -s "$d/o ut.npy" && ls "$d/kernels" | grep -q .)"),
            kSum);
}

TEST_F(CommandTest, AFailedJobExitsWithOne) {
  const std::pair<const char*, const char*> cases[] = {
      {"absent.json", "absent.json: cannot read: No such file"},
      {"-", "<stdin>: the file holds no program"},
      {"x.npy", "pass it with --input"},
      {"add.json", "no value for the inputs 'x' (f32["},
      {"negate.mlir --input arg1=x.npy", "did you mean 'arg0'?"},
      {"negate.mlir --input named.npz", "member 'y': there is no input 'y'"},
      {"negate.mlir --input arr.npz", "keep_unused=True"},
      {"add.json --input x.npy", "--input NAME=x.npy"},
      {"add.json --input x=x.npy --input arr.npz", "already given by x.npy"},
      {"add.json --input x=wide.npy", ".astype(np.float32)"},
      {"add.json --input x=named.npz", "'x' is one array"},
      {"add.json --input -", "<stdin>: this is not .npy"},
      {"- --input - <add.json", "only one file"},
      {"counter.json --output -", "give --output a file"},
      {"add.json --random-inputs", "--dim x=2x3"},
      {"add.json --input x=x.npy --dim x=3", "[3] does not fit"},
      {"add.json --dim x=2x3 --dim y=3x2", "[3, 2]"},
      {"counter.json --dim Q=3", "no symbol or input has that name"},
      {"counter.json --output r.npy", "there are 2 results"},
      {"counter.json --output absent/r.npz", "absent/r.npz: cannot write"},
      {"counter.json >/dev/full", "<stdout>: cannot write"},
  };
  for (const auto& [arguments, message] : cases) {
    ExpectFailure(absl::StrCat("run --backend reference ", arguments), 1,
                  message);
  }
}

TEST_F(CommandTest, CheckCountsFunctionsAndFiles) {
  folder_.Write("checks.mlir", absl::StrReplaceAll(R"(func.func @right() {
  %x = stablehlo.constant dense<[1, 2]> : $T
  %y = stablehlo.add %x, %x : $T
  check.expect_eq_const %y, dense<[2, 4]> : $T
  return
}
// -----
func.func @wrong() {
  %x = stablehlo.iota dim = 0 : $T
  check.expect_eq_const %x, dense<[0, 3]> : $T
  return
}
func.func @unchecked() {
  return
})",
                                                   {{"$T", "tensor<2xi32>"}}));
  const Outcome outcome = Graft("check . add.json --backend cpu --threads 2");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, R"(FAIL ./checks.mlir @wrong
  line 10: 1 of 2 elements differ; the worst, at [1], is 1, not 3: off by 2, where 0 is allowed
SKIP ./checks.mlir @unchecked
  it runs, but has no check
3 passed, 1 failed, 1 skipped
)");
  EXPECT_EQ(Interpret("check negate.mlir"), "1 passed, 0 failed, 0 skipped\n");
}

TEST_F(CommandTest, ShowsWhatIsInside) {
  EXPECT_TRUE(Contains(Output("explain - --target cuda -o - <add.json"),
                       R"("target":"cuda")"));
  EXPECT_TRUE(Contains(
      Output("bench add.json --input named.npz --backend cpu --repeat 2 "
             "--profile --json"),
      R"("profile": [{"name":"kernel0","kind":"kernel","launches":1,)"));
  ExpectFailure("bench add.json --profile --backend reference", 1,
                "no kernels");
  EXPECT_EQ(Interpret("run add.json --input named.npz --check-nan"), kSum);
  Interpret("run negate.mlir --input x.npy -o minus.npy");
  const Outcome outcome = Graft(
      "run add.json --input x=minus.npy --input y=x.npy --backend cpu "
      "--check-nan");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "sum: f32[2]\n[nan nan]\n");
  EXPECT_TRUE(
      Contains(outcome.error, "add.json:3: node 'root': sqrt made a NaN"));
}

TEST(ProgressTest, ATerminalShowsALineUntilTheWorkEnds) {
  int screen = -1;
  int terminal = -1;
  ASSERT_EQ(openpty(&screen, &terminal, nullptr, nullptr, nullptr), 0);
  const int old_error = dup(STDERR_FILENO);
  dup2(terminal, STDERR_FILENO);
  setenv("TERM", "xterm", 1);
  {
    const command::Progress progress("compiling a\x1B[2Jb");
    pollfd drawn = {screen, POLLIN};
    poll(&drawn, 1, /*timeout=*/60'000);
  }
  dup2(old_error, STDERR_FILENO);
  close(old_error);
  close(terminal);
  std::string shown;
  for (char c = 0; read(screen, &c, 1) == 1;) shown += c;
  close(screen);
  EXPECT_TRUE(absl::EndsWith(shown, " s] compiling a?[2Jb\r\x1B[K")) << shown;
}

}  // namespace
}  // namespace graft
