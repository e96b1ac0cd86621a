# Workloads for the sampler. Each prints what it measured of itself, in nanoseconds.
require "json"

CPU = Process::CLOCK_THREAD_CPUTIME_ID
RUNNING = -> { Process.clock_gettime(CPU, :nanosecond) }
ASLEEP = lambda do
  Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) - RUNNING.call -
    File.read("/proc/thread-self/schedstat").split[1].to_i
end
TRUTH = Hash.new(0)

def burn(seconds)
  limit = Process.clock_gettime(CPU) + seconds
  300.times { nil } while Process.clock_gettime(CPU) < limit
end

def timed(clock, name, *arguments)
  began = clock.call
  send(name, *arguments)
  TRUTH[name] += clock.call - began
end

def parses(seconds) = burn(seconds)
def größe_中(seconds) = burn(seconds)

def naps(seconds)
  # Enough code comes first for the line to be in the second part of Ruby's index.
  a, b, c, d, e, f = seconds + 1, seconds + 2, seconds + 3, seconds + 4, seconds + 5, seconds + 6
  a, b, c, d, e, f = a * b, b * c, c * d, d * e, e * f, f * a
  a, b, c, d, e, f = a * b, b * c, c * d, d * e, e * f, f * a
  sleep seconds # The line of the nap.
  a + b + c + d + e + f
end

def splits_time
  3.times do
    timed(RUNNING, :parses, 0.25)
    timed(RUNNING, :größe_中, 0.125)
    timed(ASLEEP, :naps, 0.1)
  end
end

def hogs
  burn(0.01) until TRUTH[:done] == 1
end

def answers
  5.times { sleep 0.0001 }
  TRUTH[:done] = 1
end

def shares_the_gil
  hog = Thread.new { hogs }
  answers
  hog.join
end

def holds(lock, held)
  lock.synchronize do
    held << true
    naps(0.4)
  end
end

def wants(lock) = lock.synchronize { nil }

def shares_a_lock
  lock, held = Mutex.new, Queue.new
  Thread.new { holds(lock, held) }
  held.pop
  timed(ASLEEP, :wants, lock)
end

def consumes(jobs)
  while (job = jobs.pop)
    job.call
  end
end

def uses_a_pool
  jobs, results = Queue.new, Queue.new
  pool = Array.new(3) { Thread.new { consumes(jobs) } }
  sleep 0.05
  jobs << -> { results << naps(0.4) }
  results.pop
  jobs.close
  pool.each(&:join)
end

def encodes
  JSON.pretty_generate([{ key: (1..50).to_a }] * 50) while Process.clock_gettime(CPU) < 0.4
end

def joins = Thread.new { encodes }.join

def forks
  Process.wait(fork { parses(0.3) })
end

def restarts
  burn(0.1)
  exec(RbConfig.ruby, __FILE__, "forks")
end

def serves
  puts "ready"
  $stdout.flush
  loop do
    parses(0.02)
    naps(0.02)
  end
end

send(ARGV[0])
puts JSON.generate(TRUTH)
