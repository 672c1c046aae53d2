#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace herdgate::test {

// A new directory, removed with its contents.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  std::string path(const std::string& name) const { return path_ + "/" + name; }
  // Replaces the file in one step, and returns its path.
  std::string write(const std::string& name, const std::string& text) const;
  std::string read(const std::string& name) const;

 private:
  std::string path_;
};

struct Command {
  std::vector<std::string> arguments;
  std::vector<std::string> variables;  // `NAME=value`. The test's own HERDGATE_ variables are not passed on.
  std::string output;                  // A path that takes both output streams, in place of out() and err().
  unsigned descriptors = 0;            // Its soft and hard limit. 0: the test's own.
};

// A child, killed when this object is destroyed or the thread that made it ends.
class Process {
 public:
  Process(const std::string& program, const Command& command);
  ~Process();

  bool is_running();
  // The exit code, or 128 plus the signal. A child that outlasts `wait_timeout` is killed.
  int wait();
  void signal(int number);
  // Returns once the child has stopped.
  void freeze();
  void thaw();
  bool is_main_thread_sleeping() const;
  // A field of /proc/PID/status, such as VmRSS, in KiB.
  long read_status_kib(const std::string& field) const;
  // From now on, it cannot allocate past this.
  void cap_memory(std::size_t bytes) const;
  // Sets its soft limit, and returns the one before.
  std::size_t limit_descriptors(std::size_t count) const;
  std::string out() const { return files_.read("out"); }
  std::string err() const { return files_.read("err"); }

 private:
  TempDir files_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

// A file in the directory of the test executable.
std::string get_build_path(const std::string& name);
// $HERDGATE_BINARY, or else the herdgate beside the test executable.
std::string get_herdgate_binary();
// Whether that is the latter. Another may have a sanitizer, whose allocator makes memory figures meaningless.
bool is_memory_measurable();

}  // namespace herdgate::test
