# frozen_string_literal: true

require "sgc/enum"

module SGC
  # The driver API. `include SGC::CU` brings in its classes, enums and exceptions.
  module CU
    # Each group of exceptions, with its classes: `CUResult` member (less `ERROR_`), number, and class (less `CU` and
    # `Error`). A local variable, since a constant would be seen by whatever includes this module.
    groups = {
      Device: [[:NOT_INITIALIZED, 3, :DeviceNotInitialized], [:DEINITIALIZED, 4, :DeviceDeinitialized],
               [:NO_DEVICE, 100, :NoDevice], [:INVALID_DEVICE, 101, :InvalidDevice]],
      Map: [[:MAP_FAILED, 205, :MapFailed], [:UNMAP_FAILED, 206, :UnMapFailed], [:ARRAY_IS_MAPPED, 207, :ArrayIsMapped],
            [:ALREADY_MAPPED, 208, :AlreadyMapped], [:NOT_MAPPED, 211, :NotMapped],
            [:NOT_MAPPED_AS_ARRAY, 212, :NotMappedAsArray], [:NOT_MAPPED_AS_POINTER, 213, :NotMappedAsPointer]],
      Context: [[:INVALID_CONTEXT, 201, :InvalidContext], [:CONTEXT_ALREADY_CURRENT, 202, :ContextAlreadyCurrent],
                [:UNSUPPORTED_LIMIT, 215, :UnsupportedLimit], [:CONTEXT_ALREADY_IN_USE, 216, :ContextAlreadyInUse],
                [:PRIMARY_CONTEXT_ACTIVE, 708, :PrimaryContextActive],
                [:CONTEXT_IS_DESTROYED, 709, :ContextIsDestroyed]],
      Launch: [[:LAUNCH_FAILED, 700, :LaunchFailed], [:LAUNCH_OUT_OF_RESOURCES, 701, :LaunchOutOfResources],
               [:LAUNCH_TIMEOUT, 702, :LaunchTimeout],
               [:LAUNCH_INCOMPATIBLE_TEXTURING, 703, :LaunchIncompatibleTexturing]],
      Parameter: [[:INVALID_VALUE, 1, :InvalidValue], [:INVALID_HANDLE, 400, :InvalidHandle]],
      Memory: [[:OUT_OF_MEMORY, 2, :OutOfMemory]],
      PeerAccess: [[:PEER_ACCESS_ALREADY_ENABLED, 704, :PeerAccessAlreadyEnabled],
                   [:PEER_ACCESS_NOT_ENABLED, 705, :PeerAccessNotEnabled]],
      Library: [[:SHARED_OBJECT_SYMBOL_NOT_FOUND, 302, :SharedObjectSymbolNotFound],
                [:SHARED_OBJECT_INIT_FAILED, 303, :SharedObjectInitFailed]],
      Hardware: [[:ECC_UNCORRECTABLE, 214, :ECCUncorrectable]],
      File: [[:INVALID_IMAGE, 200, :InvalidImage], [:NO_BINARY_FOR_GPU, 209, :NoBinaryForGPU],
             [:INVALID_SOURCE, 300, :InvalidSource], [:FILE_NOT_FOUND, 301, :FileNotFound]],
      Reference: [[:NOT_FOUND, 500, :ReferenceNotFound]],
      Profiler: [[:PROFILER_DISABLED, 5, :ProfilerDisabled], [:PROFILER_NOT_INITIALIZED, 6, :ProfilerNotInitialized],
                 [:PROFILER_ALREADY_STARTED, 7, :ProfilerAlreadyStarted],
                 [:PROFILER_ALREADY_STOPPED, 8, :ProfilerAlreadyStopped]],
      Other: [[:ALREADY_ACQUIRED, 210, :AlreadyAcquired], [:OPERATING_SYSTEM, 304, :OperatingSystem],
              [:NOT_READY, 600, :NotReady]],
      Standard: [[:UNKNOWN, 999, :Unknown]]
    }

    # The driver's status codes, numbered as in CUDA 4.
    class CUResult < Enum; end
    statuses = groups.values.flatten(1).to_h { |name, number, _| [:"ERROR_#{name}", number] }
    CUResult.send(:members, SUCCESS: 0, **statuses.sort_by(&:last).to_h)

    # The driver's exceptions. Each is also a constant of {SGC::CU}.
    module Error
      # The root of the driver's exceptions, and the class of a status that has no class of its own.
      class CUStandardError < RuntimeError
        # @return [Integer, nil] the status as CUDA 12 and 13 number it; nil unless the gem raised the exception
        attr_reader :status
      end

      # Makes the exception for a status.
      #
      # @param status [Integer] as CUDA 12 and 13 number it
      # @param message [String]
      # @return [CUStandardError]
      def self.for_status(status, message)
        error = @classes.fetch(status, CUStandardError).new(message)
        error.instance_variable_set(:@status, status)
        error
      end
    end

    classes = groups.flat_map do |group, rows|
      name = :"CU#{group}Error"
      Error.const_set(name, Class.new(Error::CUStandardError)) unless Error.const_defined?(name, false)
      rows.map { |_, number, leaf| [number, Error.const_set(:"CU#{leaf}Error", Class.new(Error.const_get(name)))] }
    end.to_h

    # Statuses added since CUDA 4 take the class that the same mistake had then.
    { 700 => [710, *714..719], 200 => [218, 222], 101 => [217] }.each do |old, newer|
      newer.each { |status| classes[status] = classes[old] }
    end
    Error.instance_variable_set(:@classes, classes.freeze)

    module Error
      # CUDA C that did not compile. The message shows the file, line and source of the errors.
      class CUCompileError < CUFileError
        # @return [String] all that the compiler wrote
        attr_reader :log

        # @param message [String, nil]
        # @param log [String]
        def initialize(message = nil, log = "")
          super(message)
          @log = log
          @status = CUResult::ERROR_INVALID_SOURCE
        end
      end
    end

    Error.constants.each { |name| const_set(name, Error.const_get(name)) }
  end
end
