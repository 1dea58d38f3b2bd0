# frozen_string_literal: true

# Compiles, allocates, launches and queries for so many rounds, and fails if host or device memory keeps growing.
#
#   MALLOC_MMAP_THRESHOLD_=65536 ruby -Ilib test/core/soak.rb ROUNDS
#
# Without that variable, glibc keeps some tens of MiB that have been freed, and the figures wander.

require "rubycu"
include SGC::CU # rubocop:disable Style/MixinUsage

TEXTS = Array.new(40) { "word#{_1 % 7} word#{_1 % 11} word#{_1}" }.freeze

def round(number)
  source = "__global__ void add(int* x) { x[threadIdx.x] += #{number % 5}; }"
  add = CUModule.compile(source,
                         options: (number % 50).zero? ? ["-DROUND=#{number}#{Process.pid}"] : []).function("add")
  x = DeviceArray.zeros(20_000 + number, dtype: :int32)
  CUStream.create(non_blocking: number.even?) do
    20.times { add.call(x, block: 8) }
    CUMemory.transfer(from: x, to: Int32Buffer.new(x.size, page_locked: true))
    CUEvent.create.record.query
  end
  CUGraph.capture { add.call(x, block: 8) }.launch
  CUDevice.malloc(100_000).free
  abort "a wrong sum in round #{number}" unless (x[0...8] * 2).sum == 336 * (number % 5)
  Madison::Matrix.from_texts(TEXTS).top_k(k: 2, engine: :cuda) if (number % 10).zero?
end

# Resident host memory and used device memory, in MiB.
def usage
  GC.start
  CUMemory.trim
  device = CUMemory.mem_info
  [File.read("/proc/self/status")[/VmRSS:\s*(\d+)/, 1].to_i / 1024.0, (device[:total] - device[:free]) / (2.0**20)]
end

rounds = Integer(ARGV.fetch(0))
quarters = Array.new(4) do |quarter|
  (rounds / 4).times { round((quarter * rounds / 4) + _1) }
  usage
end
host, device = quarters.transpose
puts "#{rounds} rounds; MiB after each quarter: host #{host.map(&:round)}, device #{device.map(&:round)}"
abort "host memory grew" if host[3] - host[1] > 16
# Other processes may share a GPU, and their memory counts as used too.
abort "device memory grew" if device[3] - device[1] > 4 && !(SGC.gpu? && ARGV[1] == "shared")
