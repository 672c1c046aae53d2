// A getaddrinfo for LD_PRELOAD that never queries a name server. `origin.test` has the addresses that the
// file $RESOLVER_SHIM_FILE lists. While that file says `block`, a look-up makes FILE.blocked and waits.
#include <dlfcn.h>
#include <netdb.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

namespace {

std::vector<std::string> read_addresses() {
  const std::string path =
      std::getenv("RESOLVER_SHIM_FILE");  // NOLINT(concurrency-mt-unsafe): nothing sets one.
  for (;;) {
    std::ifstream file{path};
    std::vector<std::string> words{std::istream_iterator<std::string>{file}, {}};
    if (words.empty() || words.front() != "block") return words;
    std::ofstream{path + ".blocked"} << "blocked";
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
}

}  // namespace

extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** result) {
  const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  addrinfo numeric = hints != nullptr ? *hints : addrinfo{};
  numeric.ai_flags = (numeric.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
  if (name == nullptr || std::string{name} != "origin.test") return real(name, service, &numeric, result);

  // glibc frees a list node by node, so lists can be joined.
  *result = nullptr;
  addrinfo** tail = result;
  for (const auto& address : read_addresses()) {
    if (real(address.c_str(), service, &numeric, tail) != 0) continue;
    while (*tail != nullptr) tail = &(*tail)->ai_next;
  }
  return *result != nullptr ? 0 : EAI_NONAME;
}
