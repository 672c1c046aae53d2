// Nodes are built from the parser's events: yaml-cpp's own tree hides repeated keys and can hold cycles.
#include "config/yaml.hpp"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <format>
#include <map>
#include <sstream>

#include "config/variables.hpp"

namespace herdgate::config {
namespace {

constexpr std::size_t node_budget = 200'000;
constexpr std::size_t text_bytes_per_node = 64;
constexpr std::size_t max_nesting_depth = 32;
// The parser can report empty documents indefinitely at a stray comma.
constexpr int max_documents = 16;
constexpr std::string_view no_break_space = "\xC2\xA0";

class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string file, Problems& problems) : file_{std::move(file)}, problems_{problems} {}

  Node take_root() {
    root_.location = {file_};
    return std::move(root_);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++documents_ > max_documents)
      throw Problem{get_location(mark), "", "not valid YAML: a stray character"};
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(Node::Kind::null, mark, "", anchor);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    open(Node::Kind::scalar, mark, tag, anchor).text = value;
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end())
      throw Problem{get_location(mark), "", "an alias may not appear inside its own anchor"};
    consume_budget(target->second, open_.size(), get_location(mark));
    auto copy = target->second;
    copy.location = get_location(mark);
    attach(std::move(copy));
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    std::optional<Node> key;                // In a map: the key whose value comes next.
    std::map<std::string, int> first_line;  // In a map: of each key so far.
    std::vector<Node> merges;
  };

  SourceLocation get_location(const YAML::Mark& mark) const { return {file_, mark.line + 1}; }

  // Counts every created or copied node against the budget, which bounds alias expansion.
  void consume_budget(const Node& node, std::size_t depth, const SourceLocation& location) {
    used_budget_ += 1 + (node.text.size() + node.name.size()) / text_bytes_per_node;
    if (used_budget_ > node_budget) {
      throw Problem{location, "", std::format("more than {} values once aliases are expanded", node_budget)};
    }
    if (depth > max_nesting_depth) throw Problem{location, "", "values are nested too deeply"};
    for (const auto& child : node.children) consume_budget(child, depth + 1, location);
  }

  Node& open(Node::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    const auto location = get_location(mark);
    if (tag.size() > 1 && tag.starts_with('!')) {
      problems_.push_back({location, "", "a YAML tag means nothing here; quote a value that starts with !"});
    }
    open_.push_back({{.kind = kind, .location = location}, anchor});
    consume_budget(open_.back().node, open_.size(), location);
    return open_.back().node;
  }

  void close() {
    auto done = std::move(open_.back());
    open_.pop_back();
    for (const auto& merge : done.merges) merge_into(done, merge);
    if (done.anchor != YAML::NullAnchor) {
      consume_budget(done.node, open_.size(), done.node.location);
      anchors_[done.anchor] = done.node;
    }
    attach(std::move(done.node));
  }

  // The map's own keys win, then those of earlier merges.
  void merge_into(Open& map, const Node& merge) {
    for (const auto& source : merge.items()) {
      if (source.kind != Node::Kind::map) {
        problems_.push_back({merge.location, "<<", "takes an alias of a map, or a list of them"});
        continue;
      }
      for (const auto& entry : source.children) {
        if (!map.first_line.emplace(entry.name, entry.location.line).second) continue;
        map.node.children.emplace_back(entry).merged = true;
      }
    }
  }

  void attach(Node node) {
    if (open_.empty()) return attach_document(std::move(node));
    auto& parent = open_.back();
    if (parent.node.kind == Node::Kind::list) {
      parent.node.children.push_back(std::move(node));
    } else if (!parent.key) {
      parent.key = std::move(node);
    } else {
      attach_entry(parent, *parent.key, std::move(node));
      parent.key.reset();
    }
  }

  void attach_entry(Open& map, const Node& key, Node value) {
    value.name = key.text;
    value.location = key.location;
    if (key.kind != Node::Kind::scalar) {
      problems_.push_back({key.location, "", "a key must be a name; quote a value that starts with { or ["});
    } else if (const auto [first, is_new] = map.first_line.emplace(key.text, key.location.line); !is_new) {
      problems_.push_back({key.location, key.text,
                           "repeated key; it is already set on line " + std::to_string(first->second)});
    } else {
      (key.text == "<<" ? map.merges : map.node.children).push_back(std::move(value));
    }
  }

  void attach_document(Node node) {
    if (node.kind == Node::Kind::null) return;
    if (root_.kind != Node::Kind::null) {
      throw Problem{node.location, "", "a second YAML document starts here; the file must hold one"};
    }
    root_ = std::move(node);
  }

  std::string file_;
  Problems& problems_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  Node root_;
  std::size_t used_budget_ = 0;
  int documents_ = 0;
};

// Text pasted from a web page has them. They look like spaces, so they cause confusing errors.
void reject_no_break_spaces(std::string_view text, const std::string& file) {
  for (int line = 1; !text.empty(); ++line) {
    if (split_once(take_until(text, '\n'), '#').first.contains(no_break_space)) {
      throw Problem{{file, line}, "", "has a no-break space (U+00A0); type a plain space in its place"};
    }
  }
}

void emit_node(YAML::Emitter& out, const Node& node) {
  if (node.kind == Node::Kind::scalar) {
    if (node.text.contains(no_break_space)) out << YAML::DoubleQuoted;  // There it is written as an escape.
    out << escape_variables(node.text);
    return;
  }
  const bool is_map = node.kind == Node::Kind::map;
  if (node.children.empty()) out << YAML::Flow;
  out << (is_map ? YAML::BeginMap : YAML::BeginSeq);
  for (const auto& child : node.children) {
    if (is_map) out << YAML::Key << child.name << YAML::Value;
    emit_node(out, child);
  }
  out << (is_map ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

std::optional<Node> parse_yaml(std::string text, const std::string& file, Problems& problems) {
  // YAML counts a lone CR as a line break; yaml-cpp does not.
  if (!text.contains("\n")) std::ranges::replace(text, '\r', '\n');
  try {
    reject_no_break_spaces(text, file);
    std::istringstream input{text};
    YAML::Parser parser{input};
    TreeBuilder builder{file, problems};
    while (parser.HandleNextDocument(builder)) {
    }
    return builder.take_root();
  } catch (const YAML::Exception& error) {
    problems.push_back({{file, error.mark.line + 1},
                        "",
                        "not valid YAML: " + error.msg +
                            " (indent with spaces; quote a value that starts with * or [, or that has braces "
                            "and stands inside {} or [])"});
  } catch (const Problem& problem) {
    problems.push_back(problem);
  }
  return std::nullopt;
}

std::string emit_yaml(const Node& root) {
  YAML::Emitter out;
  emit_node(out, root);
  return std::string{out.c_str()} + "\n";
}

}  // namespace herdgate::config
