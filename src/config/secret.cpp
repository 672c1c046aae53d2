#include "config/secret.hpp"

#include "config/file.hpp"
#include "config/load.hpp"

namespace herdgate::config {

Type<std::string> secret() {
  return {[](const Node& node, std::string& value, Reader& reader) {
            if (auto text = reader.read_text(node, Reader::Spaces::keep)) value = std::move(*text);
          },
          [](const std::string& value) { return value.empty() ? Node{} : Node::scalar(hidden_secret); }};
}

Type<std::string> secret_file() {
  // Messages leave out the name, in case the secret itself was given as the name.
  const auto parse = [](const std::string& name) {
    auto text = read_small_file(name);
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    if (text.ends_with('\n')) text.resize(text.size() - (text.ends_with("\r\n") ? 2 : 1));
    if (text.empty()) throw std::invalid_argument{"is an empty file"};
    return text;
  };
  return scalar<std::string>(parse, [](const std::string&) { return std::string{}; });
}

}  // namespace herdgate::config
