-- For wrk: each thread follows one trail after another, with a cookie and a Referer.
local threads = 0

function setup(thread)
  threads = threads + 1
  thread:set("seed", threads)
end

local trails, remaining, current, cookie, referer = {}, nil, nil, nil, nil

function init(args)
  math.randomseed(seed)
  for line in io.lines(args[1]) do trails[#trails + 1] = line end
end

function request()
  while not current do
    remaining = trails[math.random(#trails)]:gmatch("%S+")
    current, cookie, referer = remaining(), nil, nil
  end
  wrk.headers["cookie"], wrk.headers["referer"] = cookie, referer
  return wrk.format("GET", current)
end

function response(status, headers)
  cookie = (headers["Set-Cookie"] or headers["set-cookie"] or ""):match("^[^;]+") or cookie
  referer = "https://example.com" .. current
  current = remaining()
end
