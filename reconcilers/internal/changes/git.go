package changes

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A repository is the Git work tree that holds some manifests.
type repository struct{ root string }

// repositoryOf finds the work tree that a file, a directory or a pattern is in.
func repositoryOf(ctx context.Context, path string) (repository, error) {
	directory, _ := splitAtDirectory(path)
	root, err := repository{directory}.git(ctx, nil, "rev-parse", "--show-toplevel")
	return repository{root}, err
}

// splitAtDirectory returns the longest start of a path that is a directory, with its links resolved, and the rest.
func splitAtDirectory(path string) (directory, rest string) {
	// Without a working directory the path stays relative, and Git says what is wrong with it.
	directory, _ = filepath.Abs(path)
	for directory != filepath.Dir(directory) {
		if info, err := os.Stat(directory); err == nil && info.IsDir() {
			break
		}
		directory, rest = filepath.Dir(directory), filepath.Join(filepath.Base(directory), rest)
	}
	resolved, _ := filepath.EvalSymlinks(directory)
	return cmp.Or(resolved, directory), rest
}

func (r repository) git(ctx context.Context, environment []string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "git", append([]string{"-C", r.root}, args...)...)
	command.Env, command.Stderr = append(os.Environ(), environment...), &stderr
	output, err := command.Output()
	if err != nil {
		return "", errors.New("git: " + cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}

// treeOf is empty if there is no such revision.
func (r repository) treeOf(ctx context.Context, revision string) string {
	tree, _ := r.git(ctx, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{tree}")
	return tree
}

// within gives a path from the root of the work tree.
func (r repository) within(path string) (string, error) {
	directory, rest := splitAtDirectory(path)
	relative, err := filepath.Rel(r.root, filepath.Join(directory, rest))
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s is not in the Git repository %s", path, r.root)
	}
	return relative, nil
}

// export writes a tree into an empty directory, through an index of its own, so that the user's work tree and index
// stay as they are. `git archive` would leave out the files marked export-ignore, which would then look added.
func (r repository) export(ctx context.Context, tree, into string) (root string, _ error) {
	root, index := filepath.Join(into, "tree"), []string{"GIT_INDEX_FILE=" + filepath.Join(into, "index")}
	if _, err := r.git(ctx, index, "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "read-tree", tree); err != nil {
		return "", err
	}
	_, err := r.git(ctx, index, "checkout-index", "--all", "--prefix="+filepath.ToSlash(root)+"/")
	return root, err
}

// refuseSubmodules exists since a submodule is exported as an empty directory, and all its objects would look added.
func (r repository) refuseSubmodules(ctx context.Context, tree, path string) error {
	entries, err := r.git(ctx, nil, "ls-tree", "-r", "-d", "-z", tree)
	for entry := range strings.SplitSeq(entries, "\x00") {
		mode, name, _ := strings.Cut(entry, "\t")
		inside := func(a, b string) bool { return b == "." || strings.HasPrefix(a+"/", b+"/") }
		if slashed := filepath.ToSlash(path); strings.HasPrefix(mode, "160000") && (inside(name, slashed) || inside(slashed, name)) {
			return fmt.Errorf("%s is a submodule, whose files a revision does not hold; check the base out, and give its path", name)
		}
	}
	return err
}

// formerPath returns where a tree has a file or a directory that has since been moved; it is empty if Git finds no such move.
func (r repository) formerPath(ctx context.Context, tree, path string) (string, error) {
	renames, err := r.git(ctx, nil, "diff-index", "--find-renames", "--diff-filter=R", "--name-status", "-z", tree)
	// Each has a status, the former name and the new one.
	for rename := range slices.Chunk(strings.Split(renames, "\x00"), 3) {
		if len(rename) < 3 {
			break
		}
		rest, isWithin := strings.CutPrefix(rename[2]+"/", filepath.ToSlash(path)+"/")
		former, keptItsName := strings.CutSuffix(rename[1]+"/", "/"+rest)
		// Where the former path is still there, only some of its files have moved.
		if _, err := os.Lstat(filepath.Join(r.root, former)); isWithin && keptItsName && errors.Is(err, os.ErrNotExist) {
			return former, nil
		}
	}
	return "", err
}
