# frozen_string_literal: true

# Launches, graphs, allocation and copies, against C and CuPy. Ours and each peer take turns, and the median counts.

require "sgc/cu"
require "tmpdir"
include SGC::CU

unless SGC.gpu?
  puts "These figures need a GPU."
  exit
end

ROUNDS = 9
LARGE = 256 << 20
NODES = 1000
LAUNCHES = 20_000

def seconds_each(count)
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  done = 0
  while done < count
    yield
    done += 1
  end
  CUContext.synchronize
  (Process.clock_gettime(Process::CLOCK_MONOTONIC) - start) / count
end

# A bare loop, as in C.
def launch_loop(saxpy, x, y)
  done = 0
  while done < LAUNCHES
    saxpy.call(2, x, y, 1024, threads: 1024)
    done += 1
  end
end

def start_peers(folder)
  program = File.join(folder, "kernels")
  built = system("nvcc", "-O3", "-arch=native", "-o", program, File.join(__dir__, "peers/kernels.cu"), "-lcuda")
  cupy = system("python3", "-c", "import cupy", err: File::NULL)
  { "C" => (IO.popen([program], "r+") if built),
    "CuPy" => (IO.popen(["python3", File.join(__dir__, "peers/kernels.py")], "r+") if cupy) }
end

def ask(peer, work)
  peer.puts(work)
  Float(peer.gets)
end

def median(times) = times.drop(1).sort[ROUNDS / 2]

def show(seconds)
  if seconds < 1e-3
    format("%.2f µs",
           seconds * 1e6)
  else
    format("%<ms>.2f ms (%<rate>.1f GB/s)", ms: seconds * 1e3,
                                            rate: LARGE / seconds / 1e9)
  end
end

# Each target is [peer, what the ratio is, its bound]: our :time over the peer's, or our :speed over the peer's.
def compare(peers, title, work, targets, &ours)
  rounds = Array.new(ROUNDS + 1) { [ours.call, *targets.map { |name, _| peers[name] ? ask(peers[name], work) : 0 }] }
  own, *others = rounds.transpose.map { median(_1) }
  targets.zip(others) do |(name, kind, bound), other|
    next puts("| #{title} | #{show(own)} | #{name} is not installed | | |") unless peers[name]

    ratio = format("%<ratio>.2f × its %<kind>s", ratio: kind == :time ? own / other : other / own, kind:)
    target = if bound
               "#{kind == :time ? "at most" : "at least"} #{bound}"
             else
               "none"
             end
    puts "| #{title} | #{show(own)} | #{name}: #{show(other)} | #{ratio} | #{target} |"
  end
end

saxpy = CUModule.compile(<<~CUDA).function("saxpy")
  __global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  }
CUDA
x, y = Array.new(2) { DeviceArray.zeros(1024, dtype: :float32) }
a, b = Array.new(2) { DeviceArray.rand(1024, dtype: :float32) }
graph_x, graph_y = Array.new(2) { DeviceArray.zeros(1024, dtype: :float32) }
graph = CUGraph.capture { NODES.times { saxpy.call(2, graph_x, graph_y, 1024, threads: 1024) } }
string = Random.new(1).bytes(LARGE)
pageable = MemoryBuffer.from_binary(string)
pinned = MemoryBuffer.from_binary(string, page_locked: true)
device = DeviceArray.empty(LARGE, dtype: :uint8)
copy = ->(count, from, to) { -> { seconds_each(count) { CUMemory.transfer(from:, to:) } } }

Dir.mktmpdir do |folder|
  peers = start_peers(folder)
  puts CUDevice.get(0).name, "", "| Work | Ours | Peer | Ratio | Target |", "|---|---|---|---|---|"
  compare(peers, "`call`, four arguments", "launch", [["C", :time, 1.15], ["CuPy", :speed, 1]]) do
    seconds_each(1) { launch_loop(saxpy, x, y) } / LAUNCHES
  end
  compare(peers, "`a + b` on 1,024 elements, evaluated", "launch", [["C", :time, 1.5]]) do
    seconds_each(LAUNCHES) { (a + b).evaluate }
  end
  compare(peers, "Kernel in a replayed graph", "graph", [["C", :time, 1.05]]) do
    seconds_each(20) do
      graph.launch
    end / NODES
  end
  compare(peers, "`DeviceArray.empty` and `free`, 4 MiB", "allocate", [["C", :speed, 20]]) do
    seconds_each(20_000) { DeviceArray.empty(1 << 20, dtype: :float32).free }
  end
  compare(peers, "256 MiB page-locked, to the device", "pinned_up", [["C", :speed, 0.97]], &copy[3, pinned, device])
  compare(peers, "256 MiB page-locked, from the device", "pinned_down", [["C", :speed, 0.97]], &copy[3, device, pinned])
  { "String" => string, "pageable buffer" => pageable }.each do |name, host|
    compare(peers, "256 MiB #{name}, to the device", "pageable_up", [["C", :speed, 3], ["CuPy", :speed, 3]],
            &copy[2, host, device])
    compare(peers, "256 MiB #{name}, from the device", "pageable_down", [["C", :speed, 2], ["CuPy", :speed, 2]],
            &copy[2, device, host])
  end
  compare(peers, "256 MiB `to_binary`, into a new String", "fresh_down", [["CuPy", :speed, 2]]) do
    GC.start
    seconds_each(1) { device.to_binary }
  end
  peers.each_value { _1&.close }
end
