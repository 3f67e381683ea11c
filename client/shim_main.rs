//! `http-mcp-shim`: the shim alone, which `http-mcp` turns into to save memory.

fn main() {
    http_mcp::shim::slim::take_over();
}
