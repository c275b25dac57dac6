#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <mutex>

#include "emit/dialect.hpp"
#include "runtime/backend.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/files.hpp"
#include "runtime/memory.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

const std::vector<std::string>& own_c_flags() {
  static const std::vector<std::string> flags = {
    "-std=gnu11",
    "-O3",
#if defined(__x86_64__)
    "-march=native",
    "-mprefer-vector-width=512",  // Narrower where the CPU has no such vectors.
#else
    "-mcpu=native",
#endif
    "-fopenmp",
    "-ffp-contract=fast",
    "-fno-math-errno",
    "-fno-trapping-math",    // Changes no value, and lets loops with conditions be vectorized.
    "-fno-strict-aliasing",  // Temporaries of different types may share storage.
    "-fno-semantic-interposition",
    "-Werror=implicit-function-declaration",
    "-pipe",
    "-fPIC",
    "-shared",
    "-Wl,-Bsymbolic",  // A kernel may be named like a function of the C library.
  };
  return flags;
}

struct Cpu {
  std::string model = "CPU";
  std::string features;  ///< All that decides what "native" means.
};

const Cpu& this_cpu() {
  static const Cpu cpu = [] {
    const NameSet wanted = {"vendor_id", "cpu family",      "model",    "model name", "flags",
                            "Features",  "CPU implementer", "CPU part", "cpu",        "isa"};
    Cpu found;
    std::ifstream file("/proc/cpuinfo");
    for (std::string line; std::getline(file, line) && !line.empty();) {
      const std::vector<std::string> field = split(line, ':');
      if (field.size() < 2 || !wanted.contains(field[0])) continue;
      found.features += line;
      if (field[0] == "model name") found.model = field[1];
    }
    return found;
  }();
  return cpu;
}

/// The program and its first arguments. As in make, $CC may hold several words.
std::vector<std::string> compiler_command(const Target& target) {
  std::vector<std::string> command = {target.compiler};
  if (target.compiler.empty()) command = split(environment("CC"), ' ');
  if (command.empty()) command = {"cc"};
  const std::optional<std::string> path = find_program(command[0]);
  if (!path) {
    throw Error(
        ErrorKind::Toolchain, fmt::format("the C compiler '{}' was not found", command[0]),
        {.fix = "install gcc or clang, or name a compiler in CC or in the kernel's target"});
  }
  command[0] = *path;
  return command;
}

std::vector<std::string> ispc_command() {
  if (const std::optional<std::string> path = find_program("ispc")) return {*path};
  throw Error(ErrorKind::Toolchain, "the compiler 'ispc' was not found",
              {.fix = "put it on PATH, or run the kernel on the target 'c'"});
}

/// Changes whenever one of the command's programs is replaced.
std::string describe_compiler(const std::vector<std::string>& command) {
  std::string description;
  for (const std::string& word : command) {
    struct stat status = {};
    stat(find_program(word).value_or("").c_str(), &status);
    description += fmt::format("{} {} {}\n", word, status.st_size, status.st_mtime);
  }
  return description;
}

/// OpenMP's threads outlive the kernel that started them, so their library must stay loaded. And a
/// forked child would wait forever for threads that it lacks, so they are stopped before a fork.
void keep_openmp_safe(void* kernel_library) {
  static int (*pause_threads)(int) = nullptr;
  void* symbol = dlsym(kernel_library, "omp_get_max_threads");
  Dl_info owner = {};
  if (symbol == nullptr || dladdr(symbol, &owner) == 0) return;
  void* openmp = dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  if (openmp == nullptr) return;
  static std::once_flag once;
  std::call_once(once, [&] {
    constexpr int omp_pause_soft = 1;
    pause_threads = reinterpret_cast<int (*)(int)>(dlsym(openmp, "omp_pause_resource_all"));
    if (pause_threads == nullptr) return;
    pthread_atfork([] { pause_threads(omp_pause_soft); }, nullptr, nullptr);
  });
}

/// By default a waiting thread of GCC's OpenMP spins for milliseconds, and each call takes that
/// long whenever two threads share a core. The library reads its setting once, as it is loaded.
void* load_kernel_library(const std::string& path, const std::string& binary) {
  void* library = nullptr;
  const auto load = [&] { library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); };
  if (binary.find("libgomp") != std::string::npos && environment("OMP_WAIT_POLICY").empty() &&
      environment("GOMP_SPINCOUNT").empty()) {
    static std::once_flag once;
    std::call_once(once, [&] { with_environment("GOMP_SPINCOUNT=1000", load); });
  }
  if (library == nullptr) load();
  return library;
}

class CpuModule final : public Module {
 public:
  CpuModule(const Kernel& kernel, const std::string& binary, const std::vector<Name>& functions) {
    // A private copy cannot be truncated while it is mapped. The loader goes by name, so the name
    // follows from the content.
    const ScratchFolder folder;
    const std::string path = folder.write(fmt::format("{:x}.so", hash_text(binary)), binary);
    library_.reset(load_kernel_library(path, binary));
    if (!library_) throw_load_error(kernel);
    keep_openmp_safe(library_.get());
    for (const Name function : functions) {
      void* entry = dlsym(library_.get(), (function.str() + "_entry").c_str());
      if (entry == nullptr) throw_load_error(kernel);
      entries_.push_back(reinterpret_cast<Entry>(entry));
    }
  }

  void run(const Launch& launch) const {
    if (entries_[launch.function](launch.values.data()) != 0) {
      throw Error(ErrorKind::Limit, "there is not enough memory for the kernel's temporaries");
    }
  }

 private:
  using Entry = int (*)(void**);

  [[noreturn]] static void throw_load_error(const Kernel& kernel) {
    const char* reason = dlerror();
    throw Error(ErrorKind::Toolchain,
                fmt::format("cannot load the compiled kernel '{}'", kernel.name),
                {.label = reason == nullptr ? "" : reason,
                 .fix = "link the libraries that it calls, and let TMPDIR allow execution"});
  }

  std::unique_ptr<void, int (*)(void*)> library_ = {nullptr, dlclose};
  std::vector<Entry> entries_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Target::Language language)
      : Backend(language, Memory::Host, {&dialect_of(language)}) {}

  [[nodiscard]] std::string name() const override { return this_cpu().model; }

  std::shared_ptr<Module> build(const GeneratedCode& code,
                                const std::vector<Name>& functions) override {
    const std::vector<std::string> compiler = compiler_command(code.kernel.target);
    const std::vector<std::string> ispc =
        language() == Target::Language::Ispc ? ispc_command() : std::vector<std::string>();
    const std::string source = code.device_code + "\n" + code.entry_code;
    std::vector<std::string> flags =
        ispc.empty() ? own_c_flags()
                     : std::vector<std::string>{"-O2", "--pic", "--addressing=64", "--woff"};
    for (std::string& flag : user_flags(code.kernel)) flags.push_back(std::move(flag));

    const auto compile = [&] {
      const ScratchFolder folder;
      const auto run = [&](const std::vector<std::vector<std::string>>& parts, const char* output) {
        std::vector<std::string> command;
        for (const auto& part : parts) command.insert(command.end(), part.begin(), part.end());
        command.insert(command.end(), {"-o", folder.path(output)});
        const bool succeeded = run_program(std::move(command), folder.path("log"));
        std::optional<std::string> binary = read_file(folder.path(output));
        if (succeeded && binary) return std::move(*binary);
        throw compile_error(parts[0][0], code.kernel, read_file(folder.path("log")).value_or(""));
      };
      if (ispc.empty())
        return run({compiler, {folder.write("kernel.c", source)}, flags, {"-lm"}}, "kernel.so");
      run({ispc, {folder.write("kernel.ispc", source)}, flags}, "kernel.o");
      return run({compiler,
                  {folder.write("tasks.c", ispc_task_system()), folder.path("kernel.o")},
                  own_c_flags(),
                  {"-lm"}},
                 "kernel.so");
    };
    std::vector<std::string> all_flags = flags;
    std::ranges::copy_if(compiler, std::back_inserter(all_flags),
                         [](const std::string& word) { return word.starts_with('-'); });
    const std::string& features = this_cpu().features;
    const std::string binary =
        features.empty()
            ? compile()
            : cached_build({describe_compiler(compiler) + describe_compiler(ispc) + features,
                            all_flags, source},
                           compile);
    return std::make_shared<CpuModule>(code.kernel, binary, functions);
  }

  void launch(Module& module, const Launch& launch, Order& /*order*/) override {
    static_cast<const CpuModule&>(module).run(launch);
  }

  std::shared_ptr<void> allocate(int64_t bytes) override { return allocate_on_host(bytes); }

  [[nodiscard]] Place locate(Name argument, const ArrayView& array) const override {
    reject_memory(argument, array);
  }

  void copy(const ArrayView& to, const ArrayView& from, Order& /*order*/) override {
    const ByteRange range = byte_range(from);
    std::memcpy(byte_at(to, byte_range(to).begin), byte_at(from, range.begin),
                static_cast<size_t>(range.end - range.begin));
  }
};

}  // namespace

std::shared_ptr<Backend> make_cpu_backend(Target::Language language) {
  return std::make_shared<CpuBackend>(language);
}

}  // namespace polyloom::runtime
