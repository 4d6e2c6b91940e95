package flux

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"k8s.io/utils/lru"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

const (
	// maxAllBuilds bounds the manifests of all of a cluster's Kustomizations together.
	maxAllBuilds = 128 << 20
	// maxCached bounds the builds that are kept between passes.
	maxCached = 64 << 20

	maxReads     = 32
	maxDownloads = 4
	// fewSources is up to how many sources of a kind are read one by one.
	fewSources = 4
)

// rebuildAll gives each draft its desired objects, or the reason why they are unknown.
func (r *Reconciler) rebuildAll(ctx context.Context, view plan.View, drafts []*draft) {
	listSources(ctx, view, drafts)
	parallel.Each(len(drafts), maxReads, func(i int) { drafts[i].readInputs(ctx, view) })

	var needed []artifact
	users := map[artifact][]*draft{}
	for _, d := range drafts {
		if d.unknown != nil || r.cache.recall(d) {
			continue
		}
		if users[d.artifact] == nil {
			needed = append(needed, d.artifact)
		}
		users[d.artifact] = append(users[d.artifact], d)
	}
	allArtifacts := &budget{limit: maxAllArtifacts, what: "the cluster's artifacts together are"}
	allBuilds := &budget{limit: maxAllBuilds, what: "the cluster's builds together are"}
	defer sharedBuilder.keepAlive()()
	parallel.Each(len(needed), maxDownloads, func(i int) {
		err := r.withArtifact(ctx, view, needed[i], allArtifacts, func(build buildFunc) {
			for _, d := range users[needed[i]] {
				r.rebuildOne(ctx, build, d, allBuilds)
			}
		})
		if err != nil {
			for _, d := range users[needed[i]] {
				d.unknown, d.mayPass = err, true
			}
		}
	})
	parallel.Each(len(drafts), runtime.GOMAXPROCS(0), func(i int) { drafts[i].decode(ctx, view) })
}

// listSources reads many sources of a kind at once. What it fails to bring is read by itself.
func listSources(ctx context.Context, view plan.View, drafts []*draft) {
	names := map[string][]string{}
	for _, d := range drafts {
		if ref := d.Spec.SourceRef; !slices.Contains(names[ref.Kind], ref.Name) && len(names[ref.Kind]) <= fewSources {
			names[ref.Kind] = append(names[ref.Kind], ref.Name)
		}
	}
	for name, sources := range names {
		if kind, err := objects.ServedKind(ctx, view, sourceGroup, name); err == nil && len(sources) > fewSources {
			_, _ = view.List(plan.Guessing(ctx), plan.Query{Kind: kind})
		}
	}
}

func (d *draft) readInputs(ctx context.Context, view plan.View) {
	var reads parallel.WaitGroup
	var noArtifact error
	reads.Go(func() { d.artifact, noArtifact = findArtifact(ctx, view, d.kustomization) })
	d.variables, d.secrets, d.noVariables = readVariables(ctx, view, d.kustomization)
	reads.Wait()
	switch {
	case d.lastRun().Digest == "":
		d.unknown = errors.New("its status has no digest to prove a build by, which kustomize-controller records since 1.7")
	case noArtifact != nil:
		d.unknown, d.mayPass = noArtifact, true
	case d.noVariables != nil:
		d.unknown, d.mayPass = d.noVariables, true
	}
}

// withArtifact downloads and unpacks an artifact, which is in memory only while use runs.
func (r *Reconciler) withArtifact(ctx context.Context, view plan.View, a artifact, all *budget, use func(buildFunc)) error {
	if err := all.spend(0); err != nil {
		return err
	}
	packed, err := a.download(ctx, view, r.Mirror)
	if err != nil {
		return fmt.Errorf("its artifact cannot be had (see --flux-artifacts): %w", err)
	}
	if err := sharedBuilder.withArtifact(ctx, packed, a.digest, all, use); err != nil {
		return fmt.Errorf("its artifact is refused: %w", err)
	}
	return nil
}

func (r *Reconciler) rebuildOne(ctx context.Context, build buildFunc, d *draft, all *budget) {
	if d.unknown = cmp.Or(context.Cause(ctx), all.spend(0)); d.unknown != nil {
		return
	}
	var err error
	if d.build, err = build(&d.Spec.BuildSpec, d.variables, d.lastRun().Digest); err != nil {
		d.unknown, d.mayPass = d.explain(err), errors.Is(err, errBuilder)
	} else if d.unknown = all.spend(len(d.build.Manifests)); d.unknown != nil {
		return
	}
	if ctx.Err() == nil && !d.mayPass {
		r.cache.keep(d)
	}
}

// explain gives the likeliest cause of a build that is not Flux's.
func (d *draft) explain(err error) error {
	applied := d.lastRun().Metadata.Revision
	switch {
	case applied != d.artifact.revision:
		return fmt.Errorf("its source has moved on from %s, and Flux keeps only the newest artifact", applied)
	case d.Spec.Decryption != nil && errors.Is(err, errUnproven):
		return errors.New("it has files that are encrypted with SOPS, and we decrypt nothing")
	case errors.Is(err, errUnproven):
		return fmt.Errorf("%w, as when its spec or a variable has changed since Flux's last run", err)
	default:
		return fmt.Errorf("it cannot be built: %w", err)
	}
}

// decode turns a proven build into the objects that Flux applies.
func (d *draft) decode(ctx context.Context, view plan.View) {
	if d.unknown != nil {
		return
	}
	all, err := objects.Decode("its build", d.build.Manifests)
	if err != nil {
		d.unknown = err
		return
	}
	placed, err := objects.Place(ctx, view, all, "")
	if err != nil {
		d.inventory.Err = err
		return
	}
	d.desired = make(map[objects.Identity]objects.Placed, len(placed))
	for _, o := range placed {
		d.addMetadata(o.Body)
		d.desired[objects.Identify(o.Ref)] = o
	}
}

// addMetadata does what Flux does to a manifest after it has taken the digest.
func (k *kustomization) addMetadata(manifest plan.Body) {
	metadata := plan.MapAt(manifest, "metadata")
	put := func(part string, entries map[string]string) {
		for key, value := range entries {
			if plan.MapAt(metadata, part) == nil {
				metadata[part] = plan.Body{}
			}
			plan.MapAt(metadata, part)[key] = value
		}
	}
	put("annotations", k.Spec.CommonMetadata.Annotations)
	put("labels", k.Spec.CommonMetadata.Labels)
	put("labels", map[string]string{nameLabel: k.Name, namespaceLabel: k.Namespace})
}

// A cache keeps the outcomes of builds, so that watch mode fetches an artifact
// only when something has changed. The zero value is empty.
type cache struct {
	mu       sync.Mutex
	outcomes *lru.Cache
	size     int
}

type outcome struct {
	build   *build
	unknown error
}

func (o outcome) size() int {
	const overhead = 1 << 10
	if o.build == nil {
		return overhead
	}
	return overhead + len(o.build.Manifests)
}

// cacheKey covers all that a build depends on. With the UID, no Kustomization gets what was read for another.
func (d *draft) cacheKey() [sha256.Size]byte {
	// These types always encode.
	spec, _ := json.Marshal(d.Spec)
	return sha256.Sum256(fmt.Appendf(spec, "%#v", []any{d.UID, d.artifact, d.variables, d.lastRun().Digest, d.lastRun().Metadata}))
}

func (c *cache) recall(d *draft) (found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outcomes == nil {
		return false
	}
	value, found := c.outcomes.Get(d.cacheKey())
	d.outcome, _ = value.(outcome)
	return found
}

func (c *cache) keep(d *draft) {
	key := d.cacheKey()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outcomes == nil {
		c.outcomes = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) { c.size -= value.(outcome).size() })
	}
	c.outcomes.Remove(key)
	c.outcomes.Add(key, d.outcome)
	for c.size += d.size(); c.size > maxCached; {
		c.outcomes.RemoveOldest()
	}
}
