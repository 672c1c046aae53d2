#include "support/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "support/wait.hpp"

namespace herdgate::test {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void redirect(int fd, const std::string& path) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (file >= 0) dup2(file, fd);
}

}  // namespace

TempDir::TempDir() : path_{std::filesystem::temp_directory_path() / "herdgate-test-XXXXXX"} {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(const std::string& name, const std::string& text) const {
  std::ofstream{path("partial")} << text;
  std::filesystem::rename(path("partial"), path(name));
  return path(name);
}

std::string TempDir::read(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream{path(name)}.rdbuf();
  return text.str();
}

Process::Process(const std::string& program, const Command& command) {
  if (access(program.c_str(), X_OK) != 0) throw std::runtime_error("cannot run " + program);
  auto arguments = command.arguments;
  arguments.insert(arguments.begin(), program);
  auto variables = command.variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name{*variable, std::string_view{*variable}.find('=') + 1};
    const auto is_same = [&](const std::string& given) { return given.starts_with(name); };
    if (!name.starts_with("HERDGATE_") && std::ranges::none_of(command.variables, is_same)) {
      variables.emplace_back(*variable);
    }
  }
  variables.emplace_back("TSAN_OPTIONS=atexit_sleep_ms=0");  // Or it idles for a second at each exit.
  const auto argv = pointers_to(arguments);
  const auto envp = pointers_to(variables);
  const auto out_path = command.output.empty() ? files_.path("out") : command.output;
  const auto err_path = command.output.empty() ? files_.path("err") : command.output;
  const auto parent = getpid();

  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  redirect(STDOUT_FILENO, out_path);
  redirect(STDERR_FILENO, err_path);
  const rlimit descriptors{command.descriptors, command.descriptors};
  if (command.descriptors > 0 && setrlimit(RLIMIT_NOFILE, &descriptors) != 0) _exit(127);
  // The parent may have died before prctl().
  if (getppid() == parent) execve(argv[0], argv.data(), envp.data());
  _exit(127);
}

Process::~Process() {
  signal(SIGKILL);
  wait();
}

bool Process::is_running() {
  int status = 0;
  if (!exit_code_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !exit_code_;
}

int Process::wait() {
  while (!wait_until([&] { return !is_running(); })) signal(SIGKILL);
  return *exit_code_;
}

void Process::signal(int number) {
  if (is_running()) kill(pid_, number);
}

void Process::freeze() {
  signal(SIGSTOP);
  siginfo_t info{};
  if (is_running()) waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT);
}

bool Process::is_main_thread_sleeping() const {
  std::string line;
  std::getline(std::ifstream{"/proc/" + std::to_string(pid_) + "/stat"}, line);
  return line.contains(") S ");
}

long Process::read_status_kib(const std::string& field) const {
  std::ifstream status{"/proc/" + std::to_string(pid_) + "/status"};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field + ':')) return std::stol(line.substr(field.size() + 1));
  }
  throw std::runtime_error{"the process has no " + field};
}

void Process::cap_memory(std::size_t bytes) const {
  const rlimit limit{bytes, bytes};
  if (prlimit(pid_, RLIMIT_DATA, &limit, nullptr) != 0) throw std::runtime_error{"cannot cap memory"};
}

std::size_t Process::limit_descriptors(std::size_t count) const {
  rlimit before{};
  prlimit(pid_, RLIMIT_NOFILE, nullptr, &before);
  const rlimit limit{count, before.rlim_max};
  if (prlimit(pid_, RLIMIT_NOFILE, &limit, nullptr) != 0)
    throw std::runtime_error{"cannot limit descriptors"};
  return before.rlim_cur;
}

void Process::thaw() {
  signal(SIGCONT);
}

std::string get_build_path(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

std::string get_herdgate_binary() {
  const char* chosen = std::getenv("HERDGATE_BINARY");  // NOLINT(concurrency-mt-unsafe): nothing sets one.
  return chosen != nullptr ? chosen : get_build_path("herdgate");
}

bool is_memory_measurable() {
  return get_herdgate_binary() == get_build_path("herdgate");
}

}  // namespace herdgate::test
