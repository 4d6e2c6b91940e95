package report

// A Reason says why a repair leaves a drifted object, or a part of it, as it is.
type Reason string

// The reasons.
const (
	// ReasonNeedsPrune is for an unwanted object in a run without --prune.
	ReasonNeedsPrune Reason = "needs-prune"
	// ReasonNeedsRecreate is for drift in an immutable field, in a run without --recreate.
	ReasonNeedsRecreate Reason = "needs-recreate"
	// ReasonNeverRecreated is for drift in an immutable field of an object that must not be deleted.
	ReasonNeverRecreated Reason = "never-recreated"
	// ReasonFinalizing is for an object whose deletion waits for finalizers.
	ReasonFinalizing Reason = "finalizing"
	// ReasonUnrepairable is for drift that no write can put right, such as a claim that has grown.
	ReasonUnrepairable Reason = "unrepairable"
	// ReasonRefused is for an object that its source reports but does not repair. The message says why.
	ReasonRefused Reason = "refused"
	// ReasonInvalid is for an update that the server found invalid in a dry run. A repair tries it, and fails.
	ReasonInvalid Reason = "invalid"
	// ReasonPaused is for an object that its deployer, or its cluster's, was told to leave alone.
	ReasonPaused Reason = "paused"
	// ReasonOtherDeployer is for an object that another tool deploys, or has deployed since its record was made.
	ReasonOtherDeployer Reason = "other-deployer"
	// ReasonControllerWrite is for a field that a controller has changed since its record was made.
	ReasonControllerWrite Reason = "controller-write"
	// ReasonAccess is for a write that would grant access on the word of a record that the user has not named.
	ReasonAccess Reason = "access"
	// ReasonIrreversible is for a write that could not be taken back.
	ReasonIrreversible Reason = "irreversible"
	// ReasonWaiting is for an object that must not be written before another one is in sync.
	ReasonWaiting Reason = "waiting"
	// ReasonUndone is for drift that came back within the repair that removed it.
	ReasonUndone Reason = "undone"
	// ReasonContested is for an object that another manager keeps changing back.
	ReasonContested Reason = "contested"
	// ReasonNotShown is for a write that the confirmed plan did not show, or that has changed since.
	ReasonNotShown Reason = "not-shown"
)
