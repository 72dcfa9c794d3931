// The `graft` command: its arguments, its help and its exit status.

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "graft/ir/spelling.h"
#include "graft/ir/status.h"
#include "tools/check/check.h"
#include "tools/command/cache.h"
#include "tools/command/call.h"
#include "tools/command/compile.h"
#include "tools/command/emit.h"
#include "tools/command/explain.h"
#include "tools/command/info.h"
#include "tools/command/opt.h"
#include "tools/command/overwrites.h"
#include "tools/command/printable.h"

namespace graft::command {
namespace {

constexpr int kFailedJob = 1;
constexpr int kWrongCall = 2;
constexpr int kMostThreads = 4096;

constexpr char kExamples[] = R"(Examples:
  graft run model.mlir --input inputs.npz --output results.npz
  graft bench graph.json --random-inputs --dim N=4096
  graft explain model.mlir -o model.html
  graft opt graph.json --pass flatten-unranked
  graft emit graph.json --target cuda
  graft info

`graft SUBCOMMAND --help` lists a subcommand's options. The exit status is 0,
1 for a failed job, or 2 for a wrong call. GRAFT_CACHE_DIR moves the kernel cache.)";

// CLI11 takes a wrong call as an exception, which Main catches.
void Require(const absl::Status& status, const std::string& option) {
  if (!status.ok()) {
    throw CLI::ValidationError(option, std::string(status.message()));
  }
}

// An option that takes one of `choices`, the first by default.
template <typename T>
void AddChoice(CLI::App& app, const std::string& name, T& target,
               const std::vector<std::pair<absl::string_view, T>>& choices,
               const std::string& help) {
  std::vector<absl::string_view> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  target = choices[0].second;
  const auto choose = [=, &target](const std::string& word) {
    for (const auto& choice : choices) {
      if (choice.first != word) continue;
      target = choice.second;
      return;
    }
    Require(Invalid("'", word, "' is not one of ", absl::StrJoin(words, ", "),
                    DidYouMean(word, words)),
            name);
  };
  app.add_option_function<std::string>(
         name, choose, absl::StrCat(help, " (default: ", words[0], ")"))
      ->type_name(absl::StrJoin(words, "|"));
}

// CLI11's own reading takes 010 as octal, and wraps -1 to an unsigned number.
template <typename T>
void AddNumber(CLI::App& app, const std::string& name, T& target, T least,
               T most, const std::string& help) {
  const auto read = [=, &target](const std::string& text) {
    if (!absl::SimpleAtoi(text, &target) || target < least || target > most) {
      Require(Invalid("expected an integer from ", least, " to ", most,
                      ", not '", text, "'"),
              name);
    }
  };
  app.add_option_function<std::string>(name, read, help)->type_name("N");
}

CLI::App& AddSubcommand(CLI::App& app, const char* name, const char* help,
                        const std::string& examples, std::string& file) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.footer(examples);
  command
      .add_option("FILE", file,
                  "A JSON graph, StableHLO text, Graft's text or a compiled "
                  "file; - is standard input")
      ->type_name("")
      ->required();
  return command;
}

void AddInputOptions(CLI::App& command, InputArguments& inputs) {
  command
      .add_option(
          "--input", inputs.files,
          "Repeatable. An .npy array, an .npz or .safetensors archive, or - "
          "for standard input. Members bind by name, or arr_0, ... by position")
      ->type_name("[NAME=]F")
      ->allow_extra_args(false);
  command.add_flag("--random-inputs", inputs.random,
                   "Fill the inputs that were not given with random numbers");
  const auto add_dims = [&inputs](const std::vector<std::string>& texts) {
    inputs.random = true;
    for (const std::string& text : texts) {
      const absl::StatusOr<DimArgument> dim = ParseDimArgument(text);
      Require(dim.status(), "--dim");
      inputs.dims.push_back(*dim);
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--dim", add_dims,
          "Repeatable. A symbol's size or an input's shape, for random inputs")
      ->type_name("N=128|x=2x3")
      ->allow_extra_args(false);
}

void AddBackend(CLI::App& command, Backend& backend) {
  AddChoice(command, "--backend", backend,
            {{"auto", Backend::kAuto},
             {"cuda", Backend::kCuda},
             {"cpu", Backend::kCpu},
             {"reference", Backend::kReference}},
            "auto takes a GPU if there is one; reference interprets");
}

void AddSeedAndThreads(CLI::App& command, CompileOptions& compile,
                       InputArguments& inputs) {
  AddNumber<uint64_t>(command, "--seed", compile.seed, 0, UINT64_MAX,
                      "The key of the RNG and of random inputs (default: 0)");
  AddNumber(command, "--threads", compile.threads, 1, kMostThreads,
            "CPU threads (default: all that the process may use)");
  command.callback([&compile, &inputs] { inputs.seed = compile.seed; });
}

void AddCallOptions(CLI::App& command, CallArguments& arguments) {
  AddInputOptions(command, arguments.inputs);
  command
      .add_option("-o,--output", arguments.output,
                  "Write the results to an .npz or .safetensors archive, or a "
                  "lone one to an .npy file")
      ->type_name("F");
  AddBackend(command, arguments.compile.backend);
  AddNumber<int64_t>(command, "--repeat", arguments.repeat, 1, INT64_MAX,
                     "Call N times, with state carried on; the last counts");
  AddSeedAndThreads(command, arguments.compile, arguments.inputs);
}

void AddRngOptions(CLI::App& command, CallArguments& arguments) {
  command
      .add_option(
          "--load-rng", arguments.load_rng,
          "Resume the random stream that --save-rng left, with its seed")
      ->type_name("F.npz")
      ->excludes("--seed");
  command
      .add_option("--save-rng", arguments.save_rng,
                  "Write the RNG's seed and counter after the last call")
      ->type_name("F.npz");
}

void AddTargetAndOutput(CLI::App& command, Backend& target,
                        std::string& output) {
  AddChoice(command, "--target", target,
            {{"cpu", Backend::kCpu}, {"cuda", Backend::kCuda}},
            "The processor to compile for");
  command
      .add_option("-o,--output", output, "Write to F, not to standard output")
      ->type_name("F");
}

std::string ListPasses() {
  std::string list = "The passes, in the pipeline's order:\n";
  for (const Pass& pass : DefaultPipeline()) {
    absl::StrAppend(&list, "  ", pass.name, "\n");
  }
  return list;
}

void AddOptOptions(CLI::App& command, OptArguments& arguments) {
  const auto set_passes = [&arguments](const std::vector<std::string>& names) {
    arguments.passes.clear();
    for (const std::string& name : names) {
      if (name == "none") continue;
      const absl::StatusOr<Pass> pass = FindPass(name);
      Require(pass.status(), "--pass");
      arguments.passes.push_back(*pass);
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--pass", set_passes,
          "The passes to run, in order (default: all); none only converts")
      ->type_name("A,B|none")
      ->delimiter(',')
      ->allow_extra_args(false);
  AddChoice(command, "--to", arguments.form,
            {{"text", GraphForm::kText},
             {"json", GraphForm::kJson},
             {"dot", GraphForm::kDot}},
            "The form to print");
  command.add_flag("--print-after-all", arguments.print_after_all,
                   "Print the text after each pass, to standard error");
  AddTargetAndOutput(command, arguments.target, arguments.output);
}

void AddEmitOptions(CLI::App& command, EmitArguments& arguments) {
  EmitOptions& options = arguments.options;
  const CLI::Option* arch =
      command
          .add_option("--arch", options.arch,
                      "The GPU's architecture (default: " + options.arch + ")")
          ->type_name("sm_NN");
  AddChoice(command, "--to", options.form,
            {{"source", CodeForm::kSource},
             {"ptx", CodeForm::kPtx},
             {"cubin", CodeForm::kCubin}},
            "The form to print");
  AddTargetAndOutput(command, options.target, arguments.output);
  command.callback([&options, arch] {
    if (options.target == Backend::kCuda) return;
    const absl::Status needs_cuda = Invalid("this needs --target cuda");
    if (options.form != CodeForm::kSource) Require(needs_cuda, "--to");
    if (arch->count() > 0) Require(needs_cuda, "--arch");
  });
}

CLI::App& AddCheck(CLI::App& app, CheckArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "check", "Run self-checking programs, and count the failures");
  command.footer(kCheckExamples);
  command
      .add_option("FILE_OR_FOLDER", arguments.paths,
                  "Programs, or folders to search for .mlir files")
      ->type_name("")
      ->required();
  AddBackend(command, arguments.backend);
  AddNumber(command, "--threads", arguments.threads, 1, kMostThreads,
            "Files to run at once (default: one for each CPU thread)");
  command.add_flag("--explain-rounding", arguments.explain_rounding,
                   "Measure each failed float check against a run in f64");
  return command;
}

CLI::App& AddCompile(CLI::App& app, CompileArguments& arguments) {
  CLI::App& command = AddSubcommand(
      app, "compile", "Save a program that runs where there is no compiler",
      kCompileExamples, arguments.file);
  command.add_option("-o,--output", arguments.output, "The file to write")
      ->type_name("F.graft")
      ->required();
  AddChoice(command, "--target,--backend", arguments.options.target,
            {{"auto", Backend::kAuto},
             {"cpu", Backend::kCpu},
             {"cuda", Backend::kCuda}},
            "auto takes this machine's CPU, and its GPU if it has one");
  command
      .add_option("--arch", arguments.options.archs,
                  "CPU levels and GPU architectures, which this machine need "
                  "not have")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  return command;
}

CLI::App& AddCache(CLI::App& app, CacheAction& action) {
  CLI::App& command =
      *app.add_subcommand("cache", "Show the size of the cache, or clear it");
  command.footer(kCacheExamples);
  AddChoice(command, "ACTION", action,
            {{"size", CacheAction::kSize}, {"clear", CacheAction::kClear}},
            "What to do");
  return command;
}

CLI::App& AddExplain(CLI::App& app, ExplainArguments& arguments) {
  CLI::App& command = AddSubcommand(
      app, "explain", "Write a page that shows what the compiler did, and why",
      kExplainExamples, arguments.file);
  command.add_option("-o,--output", arguments.output, "The page to write")
      ->type_name("F.html")
      ->required();
  AddChoice(command, "--target,--backend", arguments.compile.backend,
            {{"cpu", Backend::kCpu}, {"cuda", Backend::kCuda}},
            "The processor to compile for");
  AddInputOptions(command, arguments.inputs);
  AddSeedAndThreads(command, arguments.compile, arguments.inputs);
  return command;
}

int ReportWrongCall(const CLI::App& app, const CLI::Error& error) {
  std::string message = error.what();
  std::string command = "graft";
  if (!app.get_subcommands().empty()) {
    absl::StrAppend(&command, " ", app.get_subcommands()[0]->get_name());
  } else if (!app.remaining().empty()) {
    std::vector<absl::string_view> names;
    for (const CLI::App* subcommand : app.get_subcommands({})) {
      names.emplace_back(subcommand->get_name());
    }
    const std::string word = app.remaining()[0];
    message = absl::StrCat("'", word, "' is not one of the subcommands ",
                           absl::StrJoin(names, ", "), DidYouMean(word, names));
  }
  std::cerr << "graft: " << Printable(message) << "\nSee `" << command
            << " --help`.\n";
  return kWrongCall;
}

int ExitStatus(const absl::Status& status) {
  if (status.ok()) return 0;
  std::cerr << (absl::IsInternal(status) ? "graft: internal error: "
                                         : "graft: ")
            << PrintableMessage(status.message()) << "\n";
  return kFailedJob;
}

int ExitStatus(const absl::StatusOr<bool>& passed) {
  return passed.ok() && !*passed ? kFailedJob : ExitStatus(passed.status());
}

int Main(int argc, char** argv) {
  CLI::App app("Graft compiles tensor programs for CPUs and CUDA GPUs.",
               "graft");
  app.set_version_flag("--version", "graft " GRAFT_VERSION);
  app.require_subcommand(1);
  app.footer(kExamples);

  CallArguments call;
  CLI::App& run =
      AddSubcommand(app, "run", "Compile and run, and print the results",
                    kRunExamples, call.file);
  AddCallOptions(run, call);
  AddRngOptions(run, call);
  run.add_flag("--check-nan", call.check_nan,
               "Fail if a result holds a NaN, and name the op that made it");

  CLI::App& bench = AddSubcommand(
      app, "bench", "Time warm calls, with the data already on the device",
      kBenchExamples, call.file);
  AddCallOptions(bench, call);
  bench.add_flag("--json", call.json, "Print the figures as JSON");
  bench.add_flag("--profile", call.profile,
                 "Also time each kernel and library call");

  OptArguments rewrite;
  CLI::App& opt =
      AddSubcommand(app, "opt", "Rewrite the graph and print it",
                    ListPasses() + "\n" + kOptExamples, rewrite.file);
  AddOptOptions(opt, rewrite);

  EmitArguments emit;
  AddEmitOptions(
      AddSubcommand(app, "emit", "Print the generated code; needs no GPU",
                    kEmitExamples, emit.file),
      emit);

  ExplainArguments explaining;
  const CLI::App& explain = AddExplain(app, explaining);

  CheckArguments checking;
  const CLI::App& check = AddCheck(app, checking);

  CompileArguments saving;
  const CLI::App& compile = AddCompile(app, saving);

  CacheAction cache_action = {};
  const CLI::App& cache = AddCache(app, cache_action);

  std::string subject;
  CLI::App& info = AddSubcommand(
      app, "info",
      "Show which backends work here, or a program's inputs and outputs",
      kInfoExamples, subject);
  info.get_option("FILE")->required(false);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::Error& error) {
    return ReportWrongCall(app, error);
  }
  // Those of the other subcommands are empty. Opt checks its own.
  const NamedFiles named[] = {
      {call.file, call.output, call.inputs.files, call.load_rng, call.save_rng},
      {explaining.file, explaining.output, explaining.inputs.files},
      {emit.file, emit.output},
      {saving.file, saving.output}};
  for (const NamedFiles& files : named) {
    const absl::Status status = CheckOverwrites(files);
    if (!status.ok()) return ExitStatus(status);
  }
  if (run) return ExitStatus(Run(call));
  if (bench) return ExitStatus(Bench(call));
  if (explain) return ExitStatus(Explain(explaining));
  if (opt) return ExitStatus(Opt(rewrite));
  if (check) return ExitStatus(CheckFiles(checking));
  if (compile) return ExitStatus(CompileFile(saving));
  if (cache) return ExitStatus(ManageCache(cache_action));
  if (info && subject.empty()) return ExitStatus(DescribeMachine());
  if (info) return ExitStatus(DescribeProgram(subject));
  return ExitStatus(EmitCode(emit));
}

}  // namespace
}  // namespace graft::command

int main(int argc, char** argv) {
  // Some builds of OpenBLAS start a pool as they load, which Graft never uses.
  // Only a program, before it has threads, may safely change its environment.
  setenv("OPENBLAS_NUM_THREADS", "1", /*overwrite=*/0);
  try {
    return graft::command::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "graft: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "graft: internal error: " << error.what() << "\n";
  }
  return graft::command::kFailedJob;
}
