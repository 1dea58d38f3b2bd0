# frozen_string_literal: true

module SGC
  module CLI
    # Reports on each thing that a kernel needs, and says how to mend what is missing.
    class Doctor
      # Needs no compiler, so it tests the device alone.
      PTX = <<~PTX
        .version 6.0
        .target sm_50
        .address_size 64
        .visible .entry answer(.param .u64 out) {
          .reg .b64 %address;
          ld.param.u64 %address, [out];
          st.u32 [%address], 42;
          ret;
        }
      PTX
      SOURCE = "__global__ void answer(int* out) { *out = 42; }"
      # One header of each of NVIDIA's packages.
      HEADERS = %w[cuda_fp16.h nv/target crt/mma.h].freeze

      # @return [Boolean] whether nothing failed
      def run
        @healthy = true
        report("Ruby", "#{RUBY_VERSION} on #{RUBY_PLATFORM}")
        examine if check("Extension") { extension }
        puts "", verdict
        @healthy
      end

      private

      def verdict
        return "Something needs mending; see FAILED above." unless @healthy

        @warned ? "The checks passed, but see WARNING above." : "Everything works."
      end

      def examine
        device = check("Driver") { driver } && check("Devices") { devices }
        compiler = check("NVRTC") { nvrtc }
        check("Headers") { headers } if compiler
        check("nvcc") { nvcc }
        LIBRARIES.each { |name, title| check(title) { library(name) } }
        check("Cache") { cache }
        check("PTX kernel") { launch(CU::CUModule.new.load_data(PTX)) } if device
        check("CUDA C kernel") { launch(CU::CUModule.compile(unique_source)) } if device && compiler
      end

      def check(subject)
        report(subject, yield)
        true
      rescue StandardError => e
        report(subject, "FAILED: #{e.message}")
        @healthy = false
      end

      def report(subject, text)
        puts "#{subject.ljust(15)}#{text.b.gsub("\n", "\n#{" " * 15}")}"
        $stdout.flush
      end

      def extension
        require "sgc/cu"
        "loaded"
      rescue LoadError => e
        raise Failure, "#{e.message}\nReinstall the gem for this Ruby, or run bin/setup in a checkout."
      end

      def driver
        return "NVIDIA, for CUDA #{Native.driver_version.divmod(1000).then { |a, b| "#{a}.#{b / 10}" }}" if SGC.gpu?
        return "the CPU device, as SGC_DEVICE asks" unless ENV.fetch("SGC_DEVICE", "").strip.empty?

        "the CPU device, since there is no GPU.\nIf the machine has one, install NVIDIA's driver and check " \
          "`nvidia-smi` and CUDA_VISIBLE_DEVICES;\na container needs the GPU passed in (docker run --gpus all)."
      end

      def devices
        Array.new(CU::CUDevice.count) do |ordinal|
          device = CU::CUDevice.get(ordinal)
          capability = device.compute_capability.values_at(:major, :minor)
          "#{ordinal}: #{device.name}, compute capability #{capability.join(".")}, #{mebibytes(device.total_mem)}"
        end.join("\n")
      end

      def nvrtc
        library, version, mismatch, @header_dirs = Native.nvrtc(Native.survey)
        @warned = true if mismatch
        ["#{version} at #{library}", *("WARNING: #{mismatch}" if mismatch)].join("\n")
      end

      def headers
        missing = HEADERS.reject { |name| @header_dirs.any? { |dir| File.file?(File.join(dir, name)) } }
        advice = "Some of CUDA's headers will not compile without #{missing.join(", ")}; " \
                 "`sgc-cuda install-nvrtc` installs them."
        [*@header_dirs, *(advice if missing.any?)].join("\n")
      end

      def nvcc
        Native.nvcc(Native.survey).then { |path, version| "#{version} at #{path}" }
      rescue CU::CUSharedObjectInitFailedError
        "not found, and needed only for files with host code; `sgc-cuda install nvcc` installs it"
      end

      def library(name)
        path = Native.library(name, Native.survey)
        return path.to_s if path
        return "turned off by SGC_#{name.upcase}" if ENV.fetch("SGC_#{name.upcase}", nil) == "none"
        return "not found, and not needed without a GPU" unless Native.survey

        "not found, so arrays do its work more slowly; `sgc-cuda install #{name}` installs it"
      end

      def cache
        dir, entries, bytes, limit, fault = Native.compile_cache
        return "off, so every process compiles afresh; SGC_CACHE_DIR and SGC_CACHE_BYTES set it" unless dir
        return "#{dir} cannot be written (#{fault}); SGC_CACHE_DIR can name another folder" if fault

        "#{dir}: #{entries} entries, #{mebibytes(bytes)} of #{mebibytes(limit)}"
      end

      # A hit in the cache would say nothing of the compiler.
      def unique_source = "#{SOURCE} // #{Random.new_seed}"

      def launch(mod)
        out = CU::Int32Buffer.new(1, page_locked: true)
        mod.function("answer").call(out, threads: 1)
        mod.context.synchronize
        raise Failure, "the kernel wrote #{out.to_a.first} instead of 42" unless out.to_a == [42]

        "ran"
      end

      def mebibytes(bytes) = format("%.1f MiB", bytes.fdiv(1 << 20))
    end
  end
end
