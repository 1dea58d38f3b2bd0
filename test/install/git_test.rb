# frozen_string_literal: true

require_relative "installed_gem"

class GitInstallTest < Minitest::Test
  include InstalledGem

  BUNDLE = [RbConfig.ruby, Gem.bin_path("bundler", "bundle")].freeze

  def test_a_gemfile_with_a_git_url_builds_and_runs
    File.write(File.join(@work, "Gemfile"), "gem 'sgc-ruby-cuda', git: #{"file://#{repository}".dump}\n")
    env = { "GEM_HOME" => nil, "GEM_PATH" => nil, "BUNDLE_PATH" => @gems, "BUNDLE_USER_HOME" => @empty }
    succeed(*BUNDLE, "install", env:)

    assert_no_build_tree
    ruby, madison, doctor = [RbConfig.ruby, "madison", "sgc-cuda"].map { |command| [*BUNDLE, "exec", command] }
    assert_works(ruby:, madison:, doctor:, env:)
  end

  private

  # The working tree as a commit, so that what is not yet committed is tested too.
  def repository
    File.join(File.dirname(@place), "repository.git").tap do |path|
      git = ["git", "--git-dir", path, "-c", "user.name=test", "-c", "user.email=test@localhost"]
      succeed(*git, "init", "--quiet", "--bare", "--initial-branch", "master")
      succeed(*git, "-C", ROOT, "--work-tree", ROOT, "add", "--", "sgc-ruby-cuda.gemspec", *SPEC.files)
      succeed(*git, "-C", ROOT, "--work-tree", ROOT, "commit", "--quiet", "--no-gpg-sign", "--message", "The gem")
    end
  end
end
