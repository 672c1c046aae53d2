// Runs herdgate's real scripts against the keyspace, in the Lua that Redis embeds.
#include <lua.hpp>
#include <span>

#include "sim/keyspace.hpp"

namespace herdgate::sim {
namespace {

Keyspace* running_keyspace = nullptr;

std::string get_text(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* text = lua_tolstring(lua, index, &size);
  return text == nullptr ? "" : std::string{text, size};
}

void push_value(lua_State* lua, const Value& value) {
  using enum Value::Type;
  if (value.type == nil) return lua_pushboolean(lua, 0);
  if (value.type == number) return lua_pushnumber(lua, static_cast<lua_Number>(std::stol(value.text)));
  if (value.type == text) return lua_pushlstring(lua, value.text.data(), value.text.size());
  lua_newtable(lua);
  for (int index = 0; const Value& item : value.items) {
    push_value(lua, item);
    lua_rawseti(lua, -2, ++index);
  }
  if (value.type == list) return;
  lua_pushstring(lua, value.text.c_str());
  lua_setfield(lua, -2, value.type == error ? "err" : "ok");
}

Value pop_value(lua_State* lua) {
  Value value;
  if (lua_type(lua, -1) == LUA_TNUMBER) value = Value::of(static_cast<std::int64_t>(lua_tonumber(lua, -1)));
  if (lua_type(lua, -1) == LUA_TSTRING) value = Value::of(get_text(lua, -1));
  if (lua_istable(lua, -1)) {
    lua_getfield(lua, -1, "err");
    value = {lua_isnil(lua, -1) ? Value::Type::list : Value::Type::error, get_text(lua, -1)};
    lua_pop(lua, 1);
    for (int index = 1; lua_rawgeti(lua, -1, index), !lua_isnil(lua, -1); ++index) {
      value.items.push_back(pop_value(lua));
    }
    lua_pop(lua, 1);
  }
  lua_pop(lua, 1);
  return value;
}

int call_keyspace(lua_State* lua) {
  RedisArguments command;
  command.reserve(lua_gettop(lua));
  for (int index = 1; index <= lua_gettop(lua); ++index) command.push_back(get_text(lua, index));
  push_value(lua, running_keyspace->call(command));
  return 1;
}

lua_State* get_interpreter() {
  static lua_State* const lua = [] {
    lua_State* state = luaL_newstate();
    luaL_openlibs(state);
    lua_register(state, "call_keyspace", call_keyspace);
    luaL_loadstring(state, R"(
      redis = {pcall = call_keyspace, error_reply = function(text) return {err = text} end}
      function redis.call(...)
        local reply = call_keyspace(...)
        if type(reply) == 'table' and reply.err then error(reply) end
        return reply
      end)");
    lua_call(state, 0, 0);
    return state;
  }();
  return lua;
}

void set_list(lua_State* lua, const char* name, std::span<const std::string> arguments) {
  lua_createtable(lua, static_cast<int>(arguments.size()), 0);
  for (int index = 0; const auto& argument : arguments) {
    lua_pushlstring(lua, argument.data(), argument.size());
    lua_rawseti(lua, -2, ++index);
  }
  lua_setglobal(lua, name);
}

}  // namespace

Value Keyspace::run(const std::string& script, const RedisArguments& arguments) {
  static std::map<std::string, int> compiled;
  lua_State* lua = get_interpreter();
  if (!compiled.contains(script)) {
    luaL_loadbuffer(lua, script.data(), script.size(), "script");
    compiled[script] = luaL_ref(lua, LUA_REGISTRYINDEX);
  }
  const auto key_count = std::stoul(arguments[0]);
  set_list(lua, "KEYS", std::span{arguments}.subspan(1, key_count));
  set_list(lua, "ARGV", std::span{arguments}.subspan(1 + key_count));
  running_keyspace = this;
  has_written_ = false;
  lua_rawgeti(lua, LUA_REGISTRYINDEX, compiled[script]);
  const bool has_failed = lua_pcall(lua, 0, 1, 0) != 0;
  Value result = pop_value(lua);
  if (has_failed) result.type = Value::Type::error;
  return result;
}

}  // namespace herdgate::sim
