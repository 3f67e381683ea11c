"""A few dynamic endpoints in plain nginx directives, for loads that a Python server would slow down."""

BEARER = "loopback-test-bearer"

# `$request_id` is 32 random hex digits, so each cookie and token is new.
ENDPOINTS = f"""
location /login/ {{
    add_header Set-Cookie "id=$request_id; Path=/";
    rewrite ^/login(.*) $1 break;
}}
location /member/ {{
    if ($cookie_id = "") {{ return 401; }}
    rewrite ^/member(.*) $1 break;
}}
location /api/ {{
    if ($http_authorization !~ "^Bearer ({BEARER}|[0-9a-f]{{32}})$") {{ return 401; }}
    rewrite ^/api(.*) $1 break;
}}
location /moved/ {{ rewrite ^/moved(.*) $1 redirect; }}
location /flaky/ {{
    if ($request_id ~ ^[0-9ab]) {{ return 503; }}
    rewrite ^/flaky(.*) $1 break;
}}
location = /token {{
    default_type application/json;
    return 200 '{{"access_token":"$request_id","refresh_token":"r$request_id","token_type":"Bearer"}}';
}}
"""
