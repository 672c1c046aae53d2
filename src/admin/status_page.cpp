#include "admin/endpoints.hpp"

namespace herdgate::admin {
namespace {

struct PageFile {
  std::string_view text;
  std::string_view digest;
};

// Requiring trusted types makes the browser refuse any string that a script tries to use as markup.
constexpr std::string_view page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

void serve_page_file(const AdminCall& call, std::string_view type, const PageFile& file) {
  call.response.send({.status = 200,
                      .reason = "OK",
                      .extra_fields = {{"Content-Type", type},
                                       {"Content-Security-Policy", page_policy},
                                       {"X-Content-Type-Options", "nosniff"},
                                       {"Cache-Control", "no-cache"}}},
                     std::string{file.text});
}

}  // namespace

void serve_page(const AdminCall& call) {
  static constexpr PageFile file{
#include "status_html.inc"
  };
  serve_page_file(call, "text/html; charset=utf-8", file);
}

void serve_page_script(const AdminCall& call) {
  static constexpr PageFile file{
#include "status_js.inc"
  };
  serve_page_file(call, "text/javascript; charset=utf-8", file);
}

void serve_page_style(const AdminCall& call) {
  static constexpr PageFile file{
#include "status_css.inc"
  };
  serve_page_file(call, "text/css; charset=utf-8", file);
}

}  // namespace herdgate::admin
