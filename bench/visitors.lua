-- For wrk: each thread follows its own share of the trails, with a cookie and a Referer.
-- The arguments are the file of trails and the number of threads.
local threads = 0

function setup(thread)
  thread:set("share", threads)
  threads = threads + 1
end

local trails, done, remaining, current, cookie, referer = {}, 0, nil, nil, nil, nil

function init(args)
  local number = 0
  for line in io.lines(args[1]) do
    if number % tonumber(args[2]) == share then trails[#trails + 1] = line end
    number = number + 1
  end
end

function request()
  while not current do
    remaining, done = trails[done % #trails + 1]:gmatch("%S+"), done + 1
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
