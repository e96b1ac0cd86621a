# Three methods with unequal shares, thirty calls deep. Prints the seconds that they took.
def splits(count)
  "#{count} and #{count}".split while (count -= 1) > 0
end

def sorts(count)
  [count, 3, 2, count, 1].sort while (count -= 1) > 0
end

def builds(count)
  { number: [count], other: [count] }.clear while (count -= 1) > 0
end

def descends(depth)
  return descends(depth - 1) if depth > 0

  100.times do
    splits(30_000)
    sorts(25_000)
    builds(8_000)
  end
end

began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
descends(30)
puts "took #{Process.clock_gettime(Process::CLOCK_MONOTONIC) - began}"
