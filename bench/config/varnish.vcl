# Varnish's built-in rules coalesce a herd. A small response reaches its waiters whole, without streaming.
vcl 4.1;

backend origin {
    .host = "127.0.0.1";
    .port = "@origin_port";
}

sub vcl_backend_response {
    set beresp.do_stream = false;
}
