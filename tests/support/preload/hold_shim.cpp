// For LD_PRELOAD: while the file $HOLD_SHIM_FILE exists, herdgate's last worker thread blocks before its next
// blocking epoll_wait. It creates FILE.held when it does.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

namespace {

std::atomic<pthread_t> last_worker{};

void block_while_held() {
  const std::string path = std::getenv("HOLD_SHIM_FILE");  // NOLINT(concurrency-mt-unsafe): no setenv.
  if (access(path.c_str(), F_OK) != 0) return;
  std::ofstream{path + ".held"} << "held";
  while (access(path.c_str(), F_OK) == 0) usleep(5'000);
}

}  // namespace

extern "C" int pthread_setname_np(pthread_t thread, const char* name) noexcept {
  static const auto real = reinterpret_cast<int (*)(pthread_t, const char*)>(dlsym(RTLD_NEXT, __func__));
  if (std::string_view{name} == "herdgate-worker") last_worker = thread;
  return real(thread, name);
}

extern "C" int epoll_wait(int set, epoll_event* events, int max_events, int timeout) {
  static const auto real = reinterpret_cast<int (*)(int, epoll_event*, int, int)>(dlsym(RTLD_NEXT, __func__));
  if (timeout != 0 && pthread_self() == last_worker) block_while_held();
  return real(set, events, max_events, timeout);
}
