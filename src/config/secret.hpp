// Settings whose values never appear in output.
#pragma once

#include <string>

#include "config/type.hpp"

namespace herdgate::config {

// Used verbatim, spaces included. It prints as `<hidden>`.
Type<std::string> secret();
// The name of a file that holds a secret, less one final newline. It is not printed.
Type<std::string> secret_file();

// `fields`, then a secret's two keys: KEY and KEY_file. At most one of them may be given.
template <class Owner>
Type<Owner> section_with_secret(Fields<Owner> fields, const std::string& key, std::string Owner::* pointer) {
  fields.push_back(field(key, pointer, secret()));
  fields.push_back(field(key + "_file", pointer, secret_file()));
  auto type = section(fields);
  type.read = [key, read = type.read](const Node& node, Owner& owner, Reader& reader) {
    if (const auto* file = node.find(key + "_file"); file != nullptr && node.find(key) != nullptr) {
      reader.report(*file, key + " is set too; keep one of them");
    }
    read(node, owner, reader);
  };
  return type;
}

}  // namespace herdgate::config
