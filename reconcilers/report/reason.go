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
	// ReasonPaused is for an object that its deployer, or its cluster's, was told to leave alone.
	ReasonPaused Reason = "paused"
	// ReasonWaiting is for an object that must not be written before another one is in sync.
	ReasonWaiting Reason = "waiting"
	// ReasonUndone is for drift that came back within the repair that removed it.
	ReasonUndone Reason = "undone"
	// ReasonContested is for an object that another manager keeps changing back.
	ReasonContested Reason = "contested"
	// ReasonNotShown is for a write that the confirmed plan did not show, or that has changed since.
	ReasonNotShown Reason = "not-shown"
)
